"""The transformers that work on named columns, before any encoding."""
