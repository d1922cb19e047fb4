from tests.cli.conftest import deciban, folder, loans, small_chunks, tickets  # noqa: F401
