"""The checks: what about a table would make its scores mislead."""
