"""Rules for text, and the tokenizer.

Each rule is data, most often a pattern, beside the Python that applies it. `graph/` applies the
same data in TensorFlow's ops, and `lite/` in TFLite's.
"""
