"""/metrics on a real server, read by Prometheus's own parser."""

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.web.servers import Server, saved

ODD = 'say "hi"\n\\'


def scrape(server):
    response = server.client.get("/metrics")
    assert response.status_code == 200 and response.headers["content-type"].startswith("text/plain")
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_requests_latency_and_decisions_are_counted_without_any_text_of_a_request(tmp_path):
    with Server(saved(tmp_path / "m", ["cheap", "lunch"], ["spam", ODD], plain=True)) as server:
        server.post("predict", rows=["cheap secret", "cheap", "lunch", "secret"])
        server.post("predict", rows=["cheap"] * 3000, threshold=0.9)
        server.post("predict", 422, secret=1)
        assert server.client.get("/v1/secret?secret").status_code == 404
        for headers in ({}, {"Authorization": "Bearer secret"}):
            assert httpx.get(f"{server.url}/metrics", headers=headers, trust_env=False).status_code == 401
        found = scrape(server)
        assert "secret" not in server.client.get("/metrics").text

    def family(name):
        return {key[1:]: value for key, value in found.items() if key[0] == name}

    assert family("deciban_requests_total") == {
        ("200", "/v1/predict"): 2,
        ("422", "/v1/predict"): 1,
        ("404", "(other)"): 1,
        ("401", "/metrics"): 2,
    }
    shown = ODD.replace("\n", "\\n")
    assert family("deciban_decisions_total") == {
        ("spam", "ok"): 2,
        ("spam", "unsure"): 3000,
        (shown, "ok"): 1,
        (shown, "no_evidence"): 1,
    }
    assert found["deciban_request_duration_seconds_count", "/v1/predict"] == 3
    assert 0 < found["deciban_request_duration_seconds_sum", "/v1/predict"] < 60


def test_classes_beyond_a_thousand_are_counted_as_one(tmp_path):
    words = [f"w{n}" for n in range(1005)]
    with Server(saved(tmp_path / "m", words * 2, words * 2, plain=True)) as server:
        server.post("predict", rows=words)
        found = {key: value for key, value in scrape(server).items() if key[0] == "deciban_decisions_total"}
    assert len(found) == 1001 and found["deciban_decisions_total", "(other)", "ok"] == 5
