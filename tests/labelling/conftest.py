import pytest

from tests.cli.conftest import deciban, folder, loans, tickets  # noqa: F401
from tests.labelling.piles import write_pile


@pytest.fixture
def truth(folder):  # noqa: F811
    """Makes pile.csv, the example tickets without their labels, and gives those."""
    return write_pile(folder / "pile.csv")
