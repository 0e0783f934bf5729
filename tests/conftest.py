import os
import signal
import tempfile

import pytest

from tests.support.processes import Processes
from tests.support.servers import running_broker

# Kernels in this process check their bounds. That needs a cache of their own; services run without.
_checked_kernels = tempfile.TemporaryDirectory()
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=_checked_kernels.name)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("broker")) as address:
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
