"""Making the most of a few labels: which rows to label next, and learning from rows that have none."""
