"""The live page, and the routes that it reads."""

import threading
import time
from functools import cache
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse
from plotly.offline import get_plotlyjs

from stream_nb.drift.lines import accuracy_of, figures_of, line_of
from stream_nb.drift.vocabulary import Window
from stream_nb.model.labels import class_name
from stream_nb.pages.render import render
from stream_nb.service.service import Service
from stream_nb.streaming.documents import decode_json, named_keys
from stream_nb.web import openapi
from stream_nb.web.exchange import Turns, json_answer
from stream_nb.web.guard import CHALLENGE, Guard
from stream_nb.web.status import status_of

_MOST_EXPLAINED_BYTES = 1 << 20
_TOP_WORDS = 10
_TOP_CLASSES = 12
_REST_FACTOR = 50  # scoring waits while top words are found, so that takes a fiftieth of the time at most


def watching_routes(service: Service, guard: Guard) -> APIRouter:
    shell, routes = APIRouter(), APIRouter(dependencies=[Depends(guard.private)])
    top_words, layout, turns = _TopWords(service), service.context.layout, Turns(_MOST_EXPLAINED_BYTES)

    @shell.get("/", response_class=HTMLResponse)
    def page(request: Request) -> Response:
        """The live page. It holds nothing of the model, and asks for any token that its routes need."""
        guard.refuse_other_sites(request)
        name, record = service.context.settings.name, layout.document("id", "text", "label")
        content = render("live.html", name=name, record=record, can_label="learner" in service.roles)
        # In another site's frame, its buttons could be pressed by a trick.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
        return (
            HTMLResponse(content, 401, headers | CHALLENGE)
            if guard.why_locked(request)
            else HTMLResponse(content, 200, headers)
        )

    @shell.get("/plotly.js", include_in_schema=False)
    def plotly() -> Response:
        return Response(_plotly(), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})

    @routes.get("/status", include_in_schema=False)
    def status() -> Response:
        return json_answer(status_of(service))

    @routes.get("/top-words", include_in_schema=False)
    def top() -> Response:
        return json_answer(top_words.latest())

    @routes.get("/drift")
    def drift() -> Response:
        """The last window of scored messages, those before it, and the accuracy on recent labels."""
        replica = service.drift.replica
        recent, last_alarm = replica.findings.recent, replica.findings.last_alarm
        return json_answer(
            line_of(recent[-1] if recent else Window())
            | accuracy_of(service.metrics.accuracy.figures())
            | {
                "size": service.context.settings.drift_window,
                "filled": replica.filled,
                "problem": service.drift.problem,
                "last_alarm": last_alarm and line_of(last_alarm),
                "history": list(map(figures_of, recent)),
            }
        )

    @routes.post("/drift/pin", responses=openapi.answers({"type": "object"}, 503))
    def pin() -> Response:
        """Make the pinned reference anew, from the next windows."""
        service.drift.repin()
        return json_answer({"ok": True})

    @routes.post(
        "/explain",
        openapi_extra=openapi.one_message(layout),
        responses=openapi.answers({"type": "object"}, 413, 422, 503),
    )
    async def explain(request: Request) -> Response:
        """Why the model gives one message its label. It counts in no metric."""
        return await turns.take(request, explained)

    def explained(body: bytes) -> Any:
        text = layout.message_in(decode_json(body)).text
        service.require_restored()
        override, _ = service.replica.overrides([text]).get(0, (None, 0))
        return named_keys(service.replica.explain(text)) | {"override": override}

    shell.include_router(routes)
    return shell


@cache
def _plotly() -> bytes:
    return str(get_plotlyjs()).encode()


def _plain(words: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Without a word at a text's start or end, which says little that the word does not."""
    return [one for one in words if not one[0].endswith("[end]") and "[start]" not in one[0]][:_TOP_WORDS]


class _TopWords:
    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._classes: list[dict[str, Any]] = []
        self._version, self._not_before = -1, 0.0

    def latest(self) -> list[dict[str, Any]]:
        """Of the largest classes of the model that scores."""
        with self._lock:
            summary, began = self._service.replica.summary(as_scored=True), time.monotonic()
            counts = summary.class_counts
            if summary.version != self._version and began >= self._not_before:
                words = self._service.replica.top_words(3 * _TOP_WORDS) if len(counts) > 1 else {}
                largest = sorted(words, key=lambda label: -counts.get(label, 0))[:_TOP_CLASSES]
                self._classes = [
                    {"name": class_name(label), "count": counts.get(label, 0), "words": _plain(words[label])}
                    for label in largest
                ]
                self._version = summary.version
                self._not_before = began + _REST_FACTOR * (time.monotonic() - began)
            return self._classes
