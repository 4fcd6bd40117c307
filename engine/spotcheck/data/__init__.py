"""Reading a table into a Dataset, and describing its columns in a Schema."""
