"""Publishes the stacker's weights as labels add up. Only the learner that owns partition 0 does."""

from stream_nb.service.context import Context
from stream_nb.service.following import Follower
from stream_nb.service.learning import LearningWorker
from stream_nb.service.worker import POLL_SECONDS, Worker
from stream_nb.streaming.entries import ENTRY

_REST_SECONDS_A_MEMBER = 1 / 4000  # under a half-life, a flood of labels would keep a fit always due


class FittingWorker(Worker):
    def __init__(self, context: Context, follower: Follower, learning: LearningWorker) -> None:
        super().__init__("fitter", context)
        self._follower, self._learning = follower, learning

    def work(self) -> None:
        while not self.context.stopping.wait(POLL_SECONDS):
            if 0 in self._learning.partitions and (due := self._follower.replica.fit_if_due()):
                fit, members = due
                self.context.append_to_model_log([ENTRY.seal(fit())])
                self._follower.catch_up()
                self.context.stopping.wait(_REST_SECONDS_A_MEMBER * members)
