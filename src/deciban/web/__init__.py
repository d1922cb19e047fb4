"""The HTTP service and the explorer page. They need the `serve` extra."""
