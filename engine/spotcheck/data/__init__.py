"""A file becomes a Dataset and a Schema."""
