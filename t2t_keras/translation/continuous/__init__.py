"""Decodes with continuous batching, by driving the fixed-shape programs of an int8 conversion."""
