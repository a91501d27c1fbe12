"""A language model's text. Each module does what its namesake in `translation` does."""
