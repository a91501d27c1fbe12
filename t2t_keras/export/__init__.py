"""Exports: a SavedModel for TensorFlow Serving, and a TFLite model for phones."""
