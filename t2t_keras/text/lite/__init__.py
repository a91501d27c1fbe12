"""The rules of `text`, and the tokenizer, in TFLite's built-in ops. Tests hold them to Python's.

TFLite has no ops for strings. So here a text is an int32 vector of code points, and a pattern is
a table that is walked from every position at once.
"""
