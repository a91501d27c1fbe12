"""Pictures of a model: its attention, its positions and its training curves."""
