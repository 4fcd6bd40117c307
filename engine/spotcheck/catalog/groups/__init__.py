"""The built-in model families, with one module for each group. `catalog.families` gathers them."""
