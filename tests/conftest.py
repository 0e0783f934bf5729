import os
import signal
import subprocess
import sys
import tempfile

import pytest

from tests.support.processes import Processes, environment
from tests.support.secured import Secured
from tests.support.servers import free_port, running_broker

# Kernels in this process check their bounds. That needs a cache of their own; services run without.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _checked_kernels = tempfile.TemporaryDirectory()
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=_checked_kernels.name)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run the simulation, faults and fuzzing at full size"
    )


def pytest_sessionstart(session):
    """Or the workers and the first services would all compile at once, and outlast their tests' patience."""
    if not hasattr(session.config, "workerinput"):
        command = [
            sys.executable,
            "-c",
            "from stream_nb.service.warming import compile_kernels; compile_kernels()",
        ]
        compilers = [subprocess.Popen(command, env=variables) for variables in (environment(), os.environ)]
        assert [one.wait() for one in compilers] == [0, 0]


@pytest.fixture
def is_long(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    return Secured(tmp_path_factory.mktemp("broker"))


@pytest.fixture(scope="session")
def broker(secured):
    """The address of its plain listener, where anything is allowed."""
    port, controller_port = free_port(), free_port()
    prompt_retention = {"log.retention.check.interval.ms": 500, "log.initial.task.delay.ms": 0}
    properties = secured.properties(port, controller_port) | prompt_retention
    with running_broker(secured.folder, port, controller_port, properties) as address:
        yield address


@pytest.fixture(params=["kafka-python", "confluent-kafka"])
def cluster(request, broker, processes):
    from tests.support.cluster import Cluster

    started = Cluster(broker, request.param, processes)
    yield started
    started.close()


@pytest.fixture(autouse=True)
def own_signals():
    """A command that runs in this process takes over SIGTERM."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)
