import pytest

from deciban import store
from tests.store.models import wide


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.deciban"


@pytest.fixture
def saved(path):
    """A file whose words fill fifty pages."""
    store.save(wide(), path)
    return path
