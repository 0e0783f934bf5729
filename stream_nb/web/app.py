"""The routes."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from msgspec.structs import asdict
from prometheus_client.exposition import choose_encoder
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect

from stream_nb.errors import NotReadyError, UnavailableError
from stream_nb.model.features.mail import as_string
from stream_nb.model.labels import class_name
from stream_nb.monitoring.metrics import age_seconds
from stream_nb.service.service import Service
from stream_nb.streaming.documents import decode_json
from stream_nb.streaming.rejects import Reason, UnusableError
from stream_nb.web import openapi
from stream_nb.web.exchange import Quickly, Turns, json_answer
from stream_nb.web.guard import Guard
from stream_nb.web.watching import watching_routes

MAX_ITEMS = 100_000

_as_flag = TypeAdapter(bool).validate_python


def create_app(service: Service, *, is_on_loopback: bool) -> FastAPI:
    # The built-in documentation pages load scripts from outside.
    app = FastAPI(title="stream-nb", version=version("stream-nb"), docs_url=None, redoc_url=None)
    layout = service.context.layout
    guard = Guard(service.context.settings, is_on_loopback=is_on_loopback)
    latency_of = cache(service.metrics.http_latency.labels)
    turns = {"/learn": Turns(), "/score": Turns()}

    async def post(
        request: Request, answer: Callable[[list[Any], bool], Any], quickly: Quickly | None = None
    ) -> Response:
        def of_mail(body: bytes) -> Any:
            id, *rest = map(request.query_params.get, openapi.MAIL_PARAMETERS)
            return answer([layout.document(id, as_string(body), *rest)], False)

        is_mail, path = (
            request.headers.get("content-type", "").lower().startswith(openapi.MAIL),
            request.scope["route"].path,
        )
        with latency_of(path).time():
            return await turns[path].take(
                request, of_mail if is_mail else lambda body: answer(*_items(body)), quickly
            )

    if "learner" in service.roles:

        @app.post(
            "/learn",
            openapi_extra=openapi.request(layout, is_labelled=True),
            responses=openapi.answers(openapi.ACCEPTED, 413, 422, 503),
        )
        async def learn(request: Request) -> Response:
            """Learn one label or a list of them. The answer comes once they are durable."""
            await guard.private(request)
            return await post(request, lambda items, _: {"accepted": service.learn(items)})

    if "scorer" in service.roles:

        @app.post(
            "/score",
            openapi_extra=openapi.request(layout, is_labelled=False),
            responses=openapi.answers(openapi.one_or_list(openapi.PREDICTION), 413, 422, 503),
        )
        async def score(request: Request) -> Response:
            """Score one message or a list of them. With `store` they are published too, and get a `ref`."""
            store = _wants_store(request)
            await (guard.private if store else guard.shared)(request)

            def answer(items: list[Any], is_list: bool) -> Any:
                predictions = service.score(items, store=store)
                return predictions if is_list else predictions[0]

            return await post(request, answer, None if store else service.replica.if_free)

    @app.get("/model", responses=openapi.answers(openapi.MODEL, 503), dependencies=[Depends(guard.shared)])
    def model() -> Response:
        """What this process's copy of the model holds."""
        service.require_restored()
        summary = service.summary()
        return json_answer(
            {
                "name": service.context.settings.name,
                "version": summary.version,
                "pinned_version": summary.pinned_version,
                "age_seconds": age_seconds(summary),
                "class_counts": {class_name(label): count for label, count in summary.class_counts.items()},
                "vocabulary_size": summary.vocabulary_size,
                "settings": summary.settings and asdict(summary.settings),
            }
        )

    @app.get("/metrics", response_class=Response)
    def metrics(request: Request) -> Response:
        """Metrics for Prometheus."""
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(service.metrics.registry), headers={"content-type": content_type})

    @app.get("/healthz")
    async def healthz() -> Response:
        """Succeeds while every worker runs."""
        return _probe(None if service.is_running else "the service is stopping")

    @app.get("/readyz")
    def readyz() -> Response:
        """Succeeds once the model is restored and, on a scorer, has enough labels."""
        return _probe(service.why_not_ready())

    app.include_router(watching_routes(service, guard))

    @app.exception_handler(UnusableError)
    async def unusable(_: Request, error: UnusableError) -> Response:
        status = 413 if error.reason == Reason.TOO_LARGE else 422
        return json_answer({"detail": str(error), "reason": error.reason}, status)

    @app.exception_handler(NotReadyError)
    @app.exception_handler(UnavailableError)
    async def unavailable(_: Request, error: Exception) -> Response:
        return json_answer({"detail": str(error)}, 503)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    return app


def _wants_store(request: Request) -> bool:
    """As a declared parameter, it would cost every request as much as a short text's score."""
    try:
        return bool(request.scope["query_string"]) and _as_flag(request.query_params.get("store") or False)
    except ValueError:
        raise HTTPException(422, "store must be true or false") from None


def _items(body: bytes) -> tuple[list[Any], bool]:
    """The body's items, and whether they came as a list."""
    content = decode_json(body)
    if not isinstance(content, list):
        return [content], False
    if len(content) > MAX_ITEMS:
        raise UnusableError(Reason.TOO_LARGE, f"a request may hold {MAX_ITEMS} items")
    return content, True


def _probe(problem: str | None) -> Response:
    return json_answer({"ok": False, "detail": problem}, 503) if problem else json_answer({"ok": True})
