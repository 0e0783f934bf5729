"""The thread that each job runs on."""

import logging
import threading
import traceback
from abc import ABC, abstractmethod

from stream_nb.errors import StreamNBError, UnavailableError
from stream_nb.service.context import Context

POLL_SECONDS = 0.1
_RETRY_SECONDS = 1

logger = logging.getLogger("stream_nb")


class Worker(ABC, threading.Thread):
    """Runs `work` until the process stops: afresh after a passing failure, while any other stops them all."""

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name=name, daemon=True)
        self.context = context
        self.failure: BaseException | None = None

    @abstractmethod
    def work(self) -> None: ...

    @property
    def is_running(self) -> bool:
        return not self.context.stopping.is_set()

    def run(self) -> None:
        retries = self.context.metrics.retries.labels(self.name)
        while self.is_running:
            try:
                self.work()
            except UnavailableError as error:
                if self.is_running:
                    logger.warning("%s: %s; trying again", self.name, error)
                    retries.inc()
                    self.context.stopping.wait(_RETRY_SECONDS)
            except BaseException as error:
                if self.is_running:
                    if not isinstance(error, StreamNBError):
                        # Without its message, which may quote a user's text.
                        frames = "".join(traceback.format_tb(error.__traceback__))
                        logger.error("the %s failed. Traceback:\n%s", self.name, frames)
                        error = StreamNBError(f"an unexpected {type(error).__name__}")
                    self.failure = error
                    self.context.stopping.set()
