"""Schemathesis, on the server's own description: no 5xx, and every response is as described."""

import subprocess
import sys

from tests.web.servers import Server, saved

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_generated_requests_find_no_fault(tmp_path):
    rows = [
        {"text": f"order {i} {'late' if i % 2 else 'fine'}", "size": i * 1.5, "town": "abc"[i % 3]}
        for i in range(60)
    ]
    path = saved(tmp_path / "m", rows, ["ham", "spam"] * 30, likelihood={"text": "binarized"})
    with Server(path, "--allow-learn") as server:
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                *("--header", f"Authorization: Bearer {server.token}", "--checks", CHECKS),
                *("--phases", "examples,coverage,fuzzing", "--max-examples", "25", "--seed", "1"),
                *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
            ],
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        operations = len(server.client.get("/openapi.json").json()["paths"])
        assert f"Tested: {operations}" in done.stdout
        assert server.client.get("/v1/model").json()["rows"] > 60, (
            "no generated request got as far as learning"
        )
