"""Feeds hard and broken texts to the tokeniser and the counter, and compares them with the reference.

    python -m tests.kernels.fuzz SECONDS [SEED]

It finds most under the sanitizers: see .ci/sanitize.
"""

import itertools
import sys
import time
from random import Random

from deciban.kernels.scan import Recipe
from tests.kernels import inputs, reference


def trial(random):
    recipe = Recipe(random.random() < 0.5, random.randint(1, 5), random.choice([0, 1, 2, 9, 400]))
    makers = inputs.hard_bytes, inputs.hard_bytes, lambda random: random.randbytes(random.randrange(70))
    cells = [
        bytes(random.choices(b"aB .", k=random.choice([0, 0, random.randrange(130)])))
        + random.choice(makers)(random)
        for _ in range(random.randint(1, 4))
    ]
    texts = [cell.decode(errors="replace") for cell in cells]
    expected = [reference.views(text, recipe) for text in texts]
    for rows in (inputs.from_utf8(cells), inputs.from_texts(texts)):
        assert inputs.scanned(rows, recipe) == expected, cells
    inputs.check_counts(
        inputs.from_utf8(cells), texts, recipe, sorted(random.choices(range(3), k=len(cells)))
    )


def main(seconds, first_seed=0):
    end = time.monotonic() + seconds
    for seed in itertools.count(first_seed):
        try:
            trial(Random(seed))
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise
        if time.monotonic() > end:
            print(f"Seeds {first_seed} to {seed} passed.")
            return


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
