"""What the benchmarks share."""

import argparse
import gzip
import json
import os
import platform
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="a folder of NAME.jsonl.gz files with `text` and `label`")
    return parser


def read_corpus(folder, name):
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def print_machine():
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing happened in {seconds} s")
        time.sleep(0.01)


@contextmanager
def service(role, *flags):
    """A stream-nb process. Gives a function that GETs a route, or returns None while that fails."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "stream_nb",
        role,
        "--port",
        str(port),
        "--scoring",
        "multinomial",
        *flags,
    ]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def get(route):
        if process.poll() is not None:
            raise RuntimeError(f"this command failed: {' '.join(command)}")
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{route}", timeout=60) as answer:
                return json.load(answer)
        except OSError:
            return None

    try:
        wait_until(lambda: get("/model"))
        yield get
    finally:
        process.terminate()
        process.wait()
