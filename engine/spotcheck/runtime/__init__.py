"""Everything that an exported model needs, from the cells of a table to its predictions.

Exports carry this package unedited (see `package`), so it imports nothing else of spotcheck.
"""
