"""Rules for text, and the tokenizer.

Each rule is data, most often a pattern, beside the Python that applies it. `graph/` has a module of
the same name that applies the same data in TensorFlow ops.
"""
