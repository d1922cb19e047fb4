"""The loops for columns of one value a row."""
