"""What only a real process shows: pipes, signals, terminals and imports."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest

from tests.support import program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and pseudo-terminals")

COMMAND = [sys.executable, "-m", "deciban"]


def run(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    return subprocess.run([*COMMAND, *line.split()], text=True, **options)


@contextlib.contextmanager
def started(line, **options):
    options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
    with subprocess.Popen([*COMMAND, *line.split()], **options) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def read_until(terminal, wanted=None):
    seen = b""
    with contextlib.suppress(OSError):  # The end of a pseudo-terminal is an error on Linux.
        while (wanted is None or wanted not in seen) and (more := os.read(terminal, 4096)):
            seen += more
    return seen


@contextlib.contextmanager
def on_terminal(line, **environment):
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with started(line, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        yield process, ours
    os.close(ours)


@pytest.mark.parametrize(
    "line",
    [
        "predict tickets.model --text parcel",
        "predict tickets.model --text parcel --json",
        "explain tickets.model --text parcel",
        "learn tickets.model --text parcel --as delivery",
        "predict loans.model --set age=30 --set applied=2024-05-01",
    ],
)
def test_a_command_on_one_row_loads_only_click_and_numpy(tickets, loans, line):
    script = (
        "import sys; before = set(sys.modules); from deciban.cli import main; assert main(sys.argv[1:]) == 0;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    out = subprocess.check_output([sys.executable, "-c", script, *line.split()], text=True)
    loaded = {name for name in out.splitlines()[-1].split() if "cython" not in name.lower()}
    assert loaded == {"click", "deciban", "numpy"}


def test_a_file_from_pandas_is_read_without_importing_it(deciban, folder):
    frame = pd.read_csv("loans.csv", parse_dates=["applied"]).astype({"housing": "category"})
    frame["applied"] = frame["applied"].astype("datetime64[ns]") + pd.Timedelta(123456789, "ns")
    frame.to_parquet("loans.parquet")
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    for line in ("train loans.parquet --label repaid -o m", "predict m loans.parquet -o out.jsonl"):
        outcome = run(line, env=environment)
        assert outcome.returncode == 0
        assert "pyarrow.lib" in outcome.stderr
        assert "pandas.core" not in outcome.stderr
    deciban("predict m loans.parquet -o here.jsonl")
    assert (folder / "out.jsonl").read_text() == (folder / "here.jsonl").read_text()


def test_pipes(deciban, folder):
    rows = (folder / "new_tickets.csv").read_text()
    assert run("train - --label label -o m", input=(folder / "tickets.csv").read_text()).returncode == 0
    assert json.loads(run("learn m - --id id --json", input=rows).stdout)["rows"] == 172
    assert json.loads(run("forget m - --json", input=rows).stdout)["rows"] == 160
    predicted = run("predict m --json", input="lost parcel\nwrong password\n").stdout
    assert [json.loads(line)["label"] for line in predicted.splitlines()] == ["delivery", "login"]


def test_a_closed_pipe_ends_quietly(folder, toy):
    (folder / "many.txt").write_text("cheap\n" * 10_000)
    for words in ("", "--json"):
        environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
        with started(f"predict toy.model many.txt {words}", env=environment) as process:
            process.stdout.readline()
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("line", ["predict toy.model toy.csv", "explain toy.model --text cheap", "--help"])
def test_a_full_disk_is_one_message(toy, line):
    with open("/dev/full", "w") as full:
        outcome = run(line, stdout=full)
    assert outcome.returncode == 1
    assert re.fullmatch(r"Error: .*No space left on device.*\n", outcome.stderr)


@pytest.mark.parametrize("line", ["train - --label label -o toy.model", "learn toy.model -"])
def test_long_work_shows_progress_and_can_be_interrupted(toy, line):
    before = toy.read_bytes()
    with on_terminal(line) as (process, terminal):
        process.stdin.write(b"text,label\n" + b"cheap pills for you,spam\nlunch at noon,ham\n" * 200_000)
        process.stdin.flush()
        assert b"0:0" in read_until(terminal, b"0:0")
        process.send_signal(signal.SIGINT)
        rest = read_until(terminal)
        assert process.wait() == 130
    assert rest.endswith(b"Interrupted.\r\n")
    assert b"\x1b[?25h" in rest, "the cursor is shown again"
    assert toy.read_bytes() == before


def test_a_stalled_pipe_does_not_lock_the_model(deciban, toy):
    with started("learn toy.model - --id id --json") as process:
        rows = b"".join(b"%d,cheap pills%s,spam\n" % (n, b" now" * 250) for n in range(10_000))
        process.stdin.write(b"id,text,label\n" + rows)
        process.stdin.flush()
        deciban("learn toy.model --text agenda --as ham")
        out, _ = process.communicate()
    assert json.loads(out)["classes"] == {"ham": 2, "spam": 10_001}


def test_several_processes_create_one_model(deciban):
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(started(f"learn m --text word{n} --as c{n % 2}")) for n in range(6)]
        assert [process.wait() for process in processes] == [0] * 6
    assert deciban.json("inspect m")["classes"] == {"c0": 3, "c1": 3}


def test_colour_is_for_terminals_that_want_it(toy):
    for environment, coloured in (({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)):
        with on_terminal("explain toy.model --text cheap", **environment) as (_, terminal):
            out = read_until(terminal)
        assert b"+3.0" in out
        assert (b"\x1b[" in out) == coloured


@pytest.mark.parametrize(
    ("words", "expected"),
    [("deciban pre", "predict"), ("deciban train --max", "--max-memory"), ("deciban mail fi", "filter")],
)
def test_completion_in_bash(folder, words, expected):
    launcher = folder / "deciban"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m deciban "$@"\n')
    launcher.chmod(0o755)
    script = (
        f'eval "$(deciban completion bash)"; COMP_WORDS=({words}); COMP_CWORD={words.count(" ")};'
        '_deciban_completion deciban; echo "${COMPREPLY[@]}"'
    )
    environment = {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output([program("bash"), "-c", script], env=environment, text=True).split() == [
        expected
    ]
