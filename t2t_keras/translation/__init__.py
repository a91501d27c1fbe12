"""From a text to its translation. Start at `api`, and follow a line through `pipeline`."""
