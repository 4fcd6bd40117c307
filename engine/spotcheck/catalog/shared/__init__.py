"""Ways to serve several candidates from one fit. `catalog.sharing` calls them."""
