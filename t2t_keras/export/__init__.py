"""Exports a model as a SavedModel, as a TFLite model for phones, or for another library."""
