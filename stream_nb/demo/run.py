"""Streams labelled messages through a service's topics: each is scored, and then learned."""

import logging
import math
import secrets
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from stream_nb.demo import generated, report
from stream_nb.drift.vocabulary import Window
from stream_nb.errors import InputError, StreamNBError
from stream_nb.files.checked import checked_file
from stream_nb.files.options import FileOptions
from stream_nb.model.labels import Label, class_name
from stream_nb.service.connect import layout_of, open_log
from stream_nb.service.service import Service
from stream_nb.service.settings import LEAST_WINDOW, TOPIC_ROLES, Settings
from stream_nb.service.worker import POLL_SECONDS
from stream_nb.streaming.documents import decode_json
from stream_nb.transport.log import Reader
from stream_nb.web.server import address_of, listen, serve

_MOST_MESSAGES = 100_000
_ROWS = 20
_STEPS_A_ROW = 4
_LARGEST_STEP = 1000
_ROW_SECONDS = 0.25
_WATCHED_ROW_SECONDS = 1.0  # time to open the page before the campaign
_PORTS = range(8000, 8100)
_STREAM_SECONDS = 35
_ANSWER_SECONDS = 20
_WINDOW_SECONDS = 1.5

_Labelled = tuple[str, Label]


def run_demo(path: str | None, settings: Settings, options: FileOptions, *, as_json: bool) -> None:
    is_watched, deadline = sys.stdout.isatty(), time.monotonic() + _STREAM_SECONDS
    with ExitStack() as stack:
        source, size, messages = _messages(path, settings, options, stack)
        logging.getLogger("stream_nb").setLevel(logging.WARNING)
        listener = stack.enter_context(
            listen(settings.host, _PORTS if settings.port is None else [settings.port])
        )
        _say("Starting a learner and a scorer. The first run also compiles their kernels.")
        step = min(math.ceil(size / _ROWS / _STEPS_A_ROW), _LARGEST_STEP)
        window = max(step * _STEPS_A_ROW, LEAST_WINDOW)
        service = _start_service(replace(settings, drift_window=window), listener, stack)
        demo, address = (
            _Demo(service, stack, _WATCHED_ROW_SECONDS if is_watched else _ROW_SECONDS),
            address_of(listener),
        )
        _say(f"Watch it at {address}\n\n{report.LEGEND}\n\n{report.HEADING}")
        began = time.monotonic()
        deadline = began + _STREAM_SECONDS if is_watched else deadline
        while demo.streamed < size and not (demo.figures.scored and time.monotonic() > deadline):
            _say(demo.stream_row(messages, step))
        _say("")
        summary = demo.summary(source, size, time.monotonic() - began)
        click.echo(summary.as_json() if as_json else summary.as_text())
        if is_watched:
            with suppress(KeyboardInterrupt):
                _say(f"\nThe page stays at {address}, where you can try a message. Ctrl-C ends the demo.")
                service.context.stopping.wait()


def _messages(
    path: str | None, settings: Settings, options: FileOptions, stack: ExitStack
) -> tuple[str, int, Iterator[_Labelled]]:
    """Their source, their number, and themselves."""
    if path is None:
        size = generated.MESSAGES
        _say(f"These {size:,} messages are generated, not real: `stream-nb demo FILE` streams your own.")
        _say(f"After {generated.CAMPAIGN_FROM:,} of them, a spam campaign with new words begins.")
        return "generated messages", size, generated.generated_messages()
    file = stack.enter_context(checked_file(path, options, target=layout_of(settings), most=_MOST_MESSAGES))
    if file.size == _MOST_MESSAGES:
        _say(f"The demo takes the first {_MOST_MESSAGES:,} messages of a file.")
    return path, file.size, ((record.text, record.label) for record in file)


def _start_service(settings: Settings, listener: socket.socket, stack: ExitStack) -> Service:
    """Under a name of its own, so that the demo can never teach a real model."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    name = f"{settings.name}-demo-{secrets.token_hex(4)}"
    own = replace(
        settings, name=name, data=folder, partitions=1, id_path="id", text_path=("text",), label_path="label"
    )
    log = stack.enter_context(closing(open_log(own)))
    service = Service(own, log, ("learner", "scorer"))
    stack.callback(lambda: log.delete([topic for topic in map(own.topic, TOPIC_ROLES) if log.has(topic)]))
    if own.kafka:
        _say(f"Using {log.description}, in the topics {name}.*, which are deleted at the end.")
    server = threading.Thread(target=serve, args=[service, listener], daemon=True)
    server.start()
    stack.callback(server.join, _ANSWER_SECONDS)  # it ends with the service
    return stack.enter_context(service)


class _Demo:
    def __init__(self, service: Service, stack: ExitStack, row_seconds: float) -> None:
        self.streamed = self.alarms = self._windows = 0
        self._row_seconds = row_seconds
        self.figures = report.Figures()
        self._service, self._context = service, service.context
        topic = self._context.topics["predictions"].name
        reader = self._context.log.reader(topic, None, lambda partitions: dict.fromkeys(partitions, 0))
        self._predictions: Reader = stack.enter_context(closing(reader))

    def stream_row(self, messages: Iterator[_Labelled], step: int) -> str:
        began, before = time.monotonic(), self._word_totals()
        labels, predictions = [], []
        for number in range(1, _STEPS_A_ROW + 1):
            batch = list(islice(messages, step))
            if self._service.why_not_ready() is None:
                predictions += self._score(batch)
                labels += [label for _, label in batch]
            self._learn(batch)
            time.sleep(max(0, began + self._row_seconds * number / _STEPS_A_ROW - time.monotonic()))
        recent = self.figures.update(labels, predictions) if labels else math.nan
        overall = self.figures.accuracy.get() if self.figures.scored else math.nan
        scored, known, new = (now - then for now, then in zip(self._word_totals(), before, strict=True))
        share = known / scored if scored else math.nan
        size = self._service.summary().vocabulary_size
        return report.row(self.streamed, recent, overall, share, new, size, self._new_windows())

    def _new_windows(self) -> Sequence[Window]:
        """Those that have closed since the last row."""
        drift, due = self._service.drift, self.figures.scored // self._context.settings.drift_window
        deadline = time.monotonic() + _WINDOW_SECONDS
        while drift.replica.windows < due and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 5)
        windows = [one for one in drift.replica.findings.recent if one.number > self._windows]
        self._windows += len(windows)
        self.alarms += sum(one.alarm for one in windows)
        return windows

    def summary(self, source: str, available: int, seconds: float) -> report.DemoSummary:
        if not self.figures.scored:
            reason = self._service.why_not_ready() or "the model became ready only at the end (--min-labels)"
            raise InputError(f"nothing in {source} could be scored: {reason}")
        model, figures = self._service.summary(), self.figures
        return report.DemoSummary(
            source=source,
            available=available,
            messages=self.streamed,
            scored=figures.scored,
            accuracy=figures.accuracy.get(),
            macro_f1=figures.macro_f1.get(),
            log_loss=figures.log_loss.get(),
            class_counts={class_name(label): count for label, count in model.class_counts.items()},
            vocabulary_size=model.vocabulary_size,
            drift_alarms=self.alarms,
            seconds=seconds,
        )

    def _score(self, batch: list[_Labelled]) -> list[Any]:
        layout, ids = self._context.layout, range(self.streamed, self.streamed + len(batch))
        records = [layout.record(layout.document(id, text)) for id, (text, _) in zip(ids, batch, strict=True)]
        self._context.log.write(self._context.topics["messages"], records)
        answers: dict[int, Any] = {}
        deadline = time.monotonic() + _ANSWER_SECONDS
        while len(answers) < len(batch):
            if not self._service.is_running or time.monotonic() > deadline:
                raise StreamNBError("the scorer did not answer")
            for arrived in self._predictions.read(POLL_SECONDS):
                predictions = map(decode_json, filter(None, arrived.values))
                answers |= {
                    prediction["id"]: prediction for prediction in predictions if prediction["id"] in ids
                }
        return [answers[id] for id in ids]

    def _learn(self, batch: list[_Labelled]) -> None:
        self.streamed += self._service.learn([self._context.layout.document(None, *entry) for entry in batch])
        if not self._service.wait_until_learned(_ANSWER_SECONDS):
            raise StreamNBError("the learner did not answer")

    def _word_totals(self) -> list[int]:
        """Scored, known and new words, as Prometheus would see them."""
        read = self._service.metrics.registry.get_sample_value
        return [int(read(f"stream_nb_{kind}_words_total") or 0) for kind in ("scored", "known", "new")]


def _say(line: str) -> None:
    click.echo(line, err=True)
