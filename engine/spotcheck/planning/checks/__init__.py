"""The data checks, which find what about a table would make its scores misleading."""
