"""Stored predictions become numbers for the details."""
