import shutil

import pytest

from tests import support
from tests.cli.conftest import deciban, folder  # noqa: F401


@pytest.fixture(scope="session")
def encoder():
    return support.encoder()


@pytest.fixture
def encoder_folder(encoder, tmp_path):
    """The encoder in a folder of its own, whose tokeniser a test may change."""
    from huggingface_hub import hf_hub_download

    def find(name):
        return hf_hub_download(encoder.name, name, revision=encoder.revision, local_files_only=True)

    (path := tmp_path / "my encoder").mkdir()
    (path / "model.onnx").symlink_to(find("onnx/model.onnx"))
    shutil.copy(find("tokenizer.json"), path)
    return path
