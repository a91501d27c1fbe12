"""The rules of `text` as TensorFlow ops, module for module. Tests hold the two equal.

Where Python takes one text, these take a vector of them.
"""
