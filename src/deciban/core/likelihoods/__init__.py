"""One file a likelihood, all of the shape that `base` gives."""
