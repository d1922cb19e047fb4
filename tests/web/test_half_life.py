"""A model with a half-life, behind a real server."""

import pytest

from tests.web.servers import Server, saved


def test_the_service_learns_and_forgets_rows_with_their_times(tmp_path):
    rows = [{"note": "hot tea", "on": "2024-01-01"}, {"note": "a cake", "on": "2024-01-01"}]
    path = saved(tmp_path / "m", rows, ["drink", "food"], half_life=10, time="on")
    with Server(path, "--allow-learn") as server:
        for day, left in ((11, 0.5), (21, 0.25)):
            new = {"rows": [{"note": "iced tea", "On": f"2024-01-{day}"}], "labels": ["food"]}
            assert server.post("learn", **new)["classes"] == pytest.approx({"drink": left, "food": 1 + left})
            assert server.post("predict", rows=[{"note": "tea"}])["decisions"][0]["label"] == "food"
            assert server.post("forget", **new)["rows"] == pytest.approx(2 * left)
        assert "no time in the column 'on'" in str(server.post("learn", 422, rows=["tea"], labels=["food"]))
