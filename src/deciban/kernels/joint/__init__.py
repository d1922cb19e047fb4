"""The loops for columns in combination."""
