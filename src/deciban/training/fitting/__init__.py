"""The solver for the weights, and what keeps a fit honest on few, skewed or late rows."""
