"""stream-nb's commands, as real processes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import eventually

COMMAND = [sys.executable, "-m", "stream_nb"]


def environment():
    """Without bounds checks, and with cached bytecode, so that processes start quickly."""
    dropped = "NUMBA_", "STREAM_NB_", "PYTHONDONTWRITEBYTECODE"
    return {key: value for key, value in os.environ.items() if not key.startswith(dropped)}


class Running:
    """A service."""

    def __init__(self, process, log_path):
        self.process, self._log_path = process, log_path
        self._client = None

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def http(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on (\S+)", self.log)

        self._client = self._client or httpx.Client(
            base_url=eventually(address)[1], timeout=60, trust_env=False
        )
        return self._client

    def model(self):
        return eventually(lambda: (answer := self.http.get("/model")).is_success and answer.json())

    def wait_for_labels(self, count):
        eventually(lambda: sum(self.model()["class_counts"].values()) >= count)
        return self.model()

    def metric(self, name, **labels):
        """The sum of the matching samples, or None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.http.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"stream_nb_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def status(self, field):
        """A number from Linux, such as Threads, or VmRSS in kilobytes."""
        return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def kill(self):
        self.process.kill()
        self.process.wait()
        if self._client:
            self._client.close()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(20) == 0, self.log


class Processes:
    def __init__(self, folder):
        self._folder, self._started = folder, []

    def start(self, *arguments, command=COMMAND, stdout=None, **variables):
        log_path = self._folder / f"{arguments[0]}-{len(self._started)}.log"
        with open(log_path, "w") as log:
            process = subprocess.Popen(
                [*command, *map(str, arguments), "--port", "0"],
                stdout=stdout,
                stderr=log,
                cwd=self._folder,
                env=environment() | variables,
            )
        self._started.append(Running(process, log_path))
        return self._started[-1]

    def run(self, *arguments, status=0, stdin=None):
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self._folder,
            env=environment(),
            timeout=90,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in self._started:
            service.kill()
            print(f"--- {service.process.args[1:]}\n{service.log}")  # pytest shows it when a test fails
        assert not any("Traceback" in service.log for service in self._started)
