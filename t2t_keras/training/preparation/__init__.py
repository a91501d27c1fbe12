"""Everything before the first step: the inputs, the vocabulary and the store."""
