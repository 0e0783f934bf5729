"""A service in this process, with its HTTP server."""

import threading
from contextlib import ExitStack, closing

import httpx

from stream_nb.service.connect import open_log, patiently
from stream_nb.service.service import Service
from stream_nb.streaming.entries import read_entry
from stream_nb.web.server import listen, serve
from tests.support import commands, reference
from tests.support.servers import eventually


class Live:
    """Its counts can be read whole."""

    def __init__(self, settings):
        self.settings, self._stack = settings, ExitStack()
        self.log = self._stack.enter_context(closing(patiently(lambda: open_log(settings))))
        self.service = self._stack.enter_context(Service(settings, self.log, ["learner", "scorer"]))
        listener = listen("127.0.0.1", [0])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.http = self._stack.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False))
        threading.Thread(target=serve, args=[self.service, listener], daemon=True).start()
        eventually(lambda: self.service._follower.is_restored)

    def close(self):
        self._stack.close()

    def learn(self, *documents):
        assert self.http.post("/learn", json=documents).json() == {"accepted": len(documents)}
        assert self.service.wait_until_learned(60)

    def score(self, text, **query):
        self.service._follower.catch_up()
        return self.http.post("/score", json={"id": "scored", "text": text}, params=query).json()

    def counts(self):
        self.service._follower.catch_up()
        return reference.replica_counts(self.service._follower.replica)

    def metric(self, name, **labels):
        return self.service.metrics.registry.get_sample_value(f"stream_nb_{name}", labels)

    def run(self, *arguments, **options):
        return run_on(self.settings, *arguments, **options)

    def model_log(self):
        name = self.settings.topic("model")
        start, end, values = self.log.starts(name)[0], self.log.ends(name)[0], []
        with closing(self.log.reader(name, None, lambda _: {0: start})) as reader:
            while reader.positions.get(0, 0) < end:
                values += [value for batch in reader.read(0.1) for value in batch.values]
        return [read_entry(0, value) for value in values]


def run_on(settings, *arguments, **options):
    where = ["--kafka", settings.kafka, "--client", settings.client] if settings.kafka else []
    return commands.run(*arguments, "--name", settings.name, "--data", settings.data, *where, **options)
