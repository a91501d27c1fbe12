"""Search over a decoder's `state.State`. It never sees a model or a cache."""
