"""Search over the outputs of a step function. It never sees a model."""
