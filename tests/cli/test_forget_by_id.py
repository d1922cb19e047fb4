"""Forgetting by id, from a file that has a second column of ids."""

import pytest


@pytest.mark.parametrize("odd", ["7", "", "NA", "007", "A7"])
def test_the_file_that_was_learnt_can_be_forgotten(deciban, folder, odd):
    lines = [f"{odd if n == 7 else n},name {n},{n % 5},{'ab'[n % 2]}" for n in range(40)]
    (folder / "people.csv").write_text("\n".join(["PassengerId,Name,size,label", *lines]))
    deciban("train people.csv --label label --id Name -o people.model")
    assert "Forgot 40 rows" in deciban("forget people.model people.csv").out
