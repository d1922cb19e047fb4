"""A real `deciban serve` or `deciban label` process on a free loopback port, and the models that the tests give it."""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile

import httpx

from deciban.model import fit
from deciban.schema.settings import Settings
from deciban.store import save
from tests.support import CASES


def case(name):
    """(rows, labels) of a toy set."""
    with open(CASES / name, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return rows, [row.pop("label") for row in rows]


def saved(path, rows, labels, **settings):
    save(fit(rows, labels, Settings(**settings)), path)
    return path


def strict_json(response):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    assert response.headers["content-type"] == "application/json"
    return json.loads(response.content.decode("utf-8"), parse_constant=refuse)


class Server:
    def __init__(self, *arguments, verb="serve", token=None, port=0, **options):
        environment = {name: value for name, value in os.environ.items() if name != "DECIBAN_TOKEN"}
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "deciban", verb, *map(str, arguments), "--port", str(port)],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            env=environment | ({"DECIBAN_TOKEN": token} if token else {}),
            **options,
        )
        self.output = self.process.stdout.readline() + self.process.stdout.readline()
        found = re.search(r"(http://\S+:(\d+))/(?:#token=(\w+))?", self.output)
        assert found, self.stop()
        self.link, self.url, self.port, self.token = found[0], found[1], int(found[2]), token or found[3]
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.client = httpx.Client(base_url=self.url, headers=self.headers, trust_env=False, timeout=60)

    def post(self, route, status=200, **body):
        response = self.client.post(f"/v1/{route}", content=json.dumps(body))
        assert response.status_code == status, response.text
        return strict_json(response)

    def stop(self):
        """End the server, and return all that it printed."""
        self.process.terminate()
        self.process.wait(60)
        self.errors.seek(0)
        self.output += self.process.stdout.read()
        return self.output + self.errors.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        printed = self.stop()
        self.process.stdout.close()
        self.errors.close()
        assert "Traceback" not in printed, printed[-1500:]
