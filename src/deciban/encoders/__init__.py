"""Sentence encoders, which turn a text into a vector of its meaning. They need the `embed` extra."""
