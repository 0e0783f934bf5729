"""Real servers on loopback."""

import fcntl
import itertools
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.needs import ROOT, need_programs

_SCRIPT = ROOT / "deploy" / "local-kafka.sh"
_PORTS = itertools.count(20_000 + os.getpid() % 100 * 100)


def free_port():
    """Below the range of outgoing connections, one of which could take it before its server does."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


@contextmanager
def running(command, port, log_path, seconds=60, env=None):
    """A server, from when it accepts connections."""
    with open(log_path, "a") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}))

    def accepts():
        assert process.poll() is None, log_path.read_text()
        return is_listening(port)

    try:
        eventually(accepts, seconds)
        yield f"127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def broker_command(folder, port, controller_port, properties):
    """And its variables."""
    need_programs("java", "mvn")
    with open(_SCRIPT) as lock:  # Maven runs for one test at a time
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([_SCRIPT], env=os.environ | {"DOWNLOAD_ONLY": "1"}, check=True)
    more = "\n".join(f"{key}={value}" for key, value in properties.items())
    variables = {
        "CONTROLLER_PORT": str(controller_port),
        "MORE_PROPERTIES": more,
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # it lives too briefly for more
        "CLUSTER_ID": "c3RyZWFtLW5iLXRlc3RzLg",
    }
    return [_SCRIPT, str(port), folder / "kafka"], variables


def running_broker(folder, port, controller_port, properties=None):
    command, variables = broker_command(folder, port, controller_port, properties or {})
    return running(command, port, folder / "kafka.log", 280, variables)


@contextmanager
def running_prometheus(services, folder):
    """Gives a function from a query to its values."""
    need_programs("prometheus")
    targets = [{"targets": [service.http.base_url.netloc.decode() for service in services]}]
    config, port = folder / "prometheus.yml", free_port()
    job = {"job_name": "stream-nb", "scrape_interval": "500ms", "static_configs": targets}
    config.write_text(json.dumps({"scrape_configs": [job]}))
    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={folder / 'tsdb'}"]
    with running(
        [*command, f"--web.listen-address=127.0.0.1:{port}"], port, folder / "prometheus.log"
    ) as address:

        def query(expression):
            answer = httpx.get(
                f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False
            )
            assert answer.status_code != 400, answer.text
            return (
                [float(one["value"][1]) for one in answer.json()["data"]["result"]]
                if answer.is_success
                else []
            )

        yield query
