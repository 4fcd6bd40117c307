"""The families, one module a group. `catalog.families` gathers them."""
