"""Several labels a row.

One tally serves all tags. A row is counted once in class 0, which is the total, and once in the class of each of its
tags. "Not this tag" is the total less the tag. So the trainer, the statistics and the store are those of any model.
"""
