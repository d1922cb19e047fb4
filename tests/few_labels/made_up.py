"""Texts of a few topics, each with words of its own among words that all share."""

import numpy as np


def _make_words(topic, count):
    letters = np.random.default_rng(ord(topic)).integers(ord("a"), ord("z") + 1, (count, 6))
    return ["".join(map(chr, word)) for word in letters]


def make_texts(rows, seed, topics="abc"):
    draw, shared = np.random.default_rng(seed), np.array(_make_words("*", 300))
    own = {topic: np.array(_make_words(topic, 150)) for topic in topics}
    labels = [topics[row % len(topics)] for row in range(rows)]
    words = ([*draw.choice(own[label], 4), *draw.choice(shared, 6)] for label in labels)
    return [" ".join(draw.permutation(row)) for row in words], labels
