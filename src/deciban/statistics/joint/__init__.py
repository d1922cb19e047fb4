"""Statistics of several columns, or of a vector, at once."""
