"""From the cells of a table to a model's inputs and answers, for runs and exports alike.

Exports carry these modules as one source file (see `bundle`), so they import nothing else of spotcheck.
"""
