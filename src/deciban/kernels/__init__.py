"""Compiled loops: scan text, look up, count, add up scores. They release the GIL and hold no policy."""
