import pytest

from tests.cli.conftest import deciban, folder, loans, tickets, toy  # noqa: F401
from tests.export.databases import start_postgres


@pytest.fixture(scope="package")
def postgres():
    with start_postgres() as connection:
        yield connection
