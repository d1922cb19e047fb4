"""Made-up rows with tags."""

import numpy as np

TAGS = ["fruit", "metal", "music", "sport", "water"]


def draw_texts(size, seed=0, tags=TAGS, share=0.25):
    """Texts in which each tag brings two of its own words, among words that mean nothing."""
    draw = np.random.default_rng(seed)
    chosen = [[tag for tag in tags if draw.random() < share] for _ in range(size)]
    texts = []
    for own in chosen:
        words = [
            f"{tag}{'x' * draw.integers(8)}" for tag in own * 2 + list(draw.choice(tags, draw.integers(2)))
        ]
        words += [f"w{'abcdefghij'[a]}{'klmnopqrst'[b]}" for a, b in draw.integers(0, 10, (5, 2))]
        texts.append(" ".join(draw.permutation(words)))
    return texts, chosen


def draw_table(size, seed=0):
    """Rows of every kind of column, each of which bears on one tag."""
    draw = np.random.default_rng(seed)
    texts, tags = draw_texts(size, seed, TAGS[:2])
    rows = []
    for text, own in zip(texts, tags, strict=True):
        amount, shop, day = (
            round(draw.normal(50, 20), 1),
            draw.choice(["north", "south", "web"]),
            draw.integers(28),
        )
        own += (
            ["large"] * bool(amount > 65) + ["online"] * bool(shop == "web") + ["monday"] * bool(day % 7 == 0)
        )
        row = {"note": text, "amount": amount, "shop": str(shop), "day": f"2024-01-{day + 1:02}"}
        rows.append({**row, "amount": None} if draw.random() < 0.05 else row)
    return rows, tags


def as_matrix(tags, classes):
    return np.array([[tag in own for tag in classes] for own in tags], int)


def find_log_loss(tagger, X, tags):
    """For a row, summed over the tags."""
    probabilities, truths = tagger.predict_proba(X), as_matrix(tags, tagger.classes_)
    return -np.log(np.where(truths, probabilities, 1 - probabilities)).sum(axis=1).mean()
