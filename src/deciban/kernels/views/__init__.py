"""The loops for the default mode's evidence from text."""
