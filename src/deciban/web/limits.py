"""What one request may hold. The OpenAPI description and the manual state the same figures."""

BODY_BYTES = 10_000_000
#: Headers that are still unfinished after this many bytes are refused.
HEADER_BYTES = 100_000
#: A connection is closed if a request's headers take this long to come, or its body stops for this long.
PATIENCE_SECONDS = 10
ROWS = 10_000
#: Rows times classes. An answer holds a probability for each, so many classes mean fewer rows.
PROBABILITIES = 2_000_000
#: The tags of all the rows in a request to learn or forget. A row is counted once for each.
TAGS = 200_000
#: Columns that a request to learn may add to the model.
NEW_COLUMNS = 100
#: The length of a row that is to be explained, and that length times the classes.
EXPLAINED_CHARACTERS = 1_000_000
EXPLAINED_CELLS = 50_000_000
