"""The routes."""

import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec.structs import asdict
from prometheus_client.exposition import choose_encoder
from starlette.requests import ClientDisconnect

from stream_nb.errors import NotReadyError, UnavailableError
from stream_nb.model.features.mail import as_string
from stream_nb.model.labels import class_name
from stream_nb.monitoring.metrics import age_seconds
from stream_nb.service.service import Service
from stream_nb.streaming.documents import decode_json
from stream_nb.streaming.rejects import Reason, UnusableError
from stream_nb.web import openapi
from stream_nb.web.exchange import body_of, json_answer
from stream_nb.web.watching import watching_routes

MAX_ITEMS = 100_000
_HOST_NAME = re.compile(r"^\[?(.*?)\]?(?::\d+)?$")  # without its brackets and port
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}


def create_app(service: Service, *, is_on_loopback: bool) -> FastAPI:
    # The built-in documentation pages load scripts from outside.
    app = FastAPI(title="stream-nb", version=version("stream-nb"), docs_url=None, redoc_url=None)
    layout = service.context.layout
    own_names = _LOOPBACK_NAMES | {service.context.settings.host.lower()}

    def refuse_other_sites(request: Request) -> None:
        """A page in the user's browser can reach loopback too, directly or under a name of its own."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        is_other_origin = origin is not None and origin.partition("://")[2] != host
        if is_other_origin or (is_on_loopback and _HOST_NAME.sub(r"\1", host.lower()) not in own_names):
            raise HTTPException(403, "requests from other sites, or to other host names, are refused")

    async def post(request: Request, answer: Callable[[list[Any], bool], Any]) -> Response:
        refuse_other_sites(request)
        with service.metrics.http_latency.labels(request.scope["route"].path).time():
            body = await body_of(request)
            if request.headers.get("content-type", "").lower().startswith(openapi.MAIL):
                query = request.query_params
                id, *rest = map(query.get, openapi.MAIL_PARAMETERS)
                mail = layout.document(id, as_string(body), *rest)
                return await run_in_threadpool(lambda: json_answer(answer([mail], False)))
            return await run_in_threadpool(lambda: json_answer(answer(*_items(body))))

    if "learner" in service.roles:

        @app.post(
            "/learn",
            openapi_extra=openapi.request(layout, is_labelled=True),
            responses=openapi.answers(openapi.ACCEPTED, 413, 422, 503),
        )
        async def learn(request: Request) -> Response:
            """Learn one label or a list of them. The answer comes once they are durable."""
            return await post(request, lambda items, _: {"accepted": service.learn(items)})

    if "scorer" in service.roles:

        @app.post(
            "/score",
            openapi_extra=openapi.request(layout, is_labelled=False),
            responses=openapi.answers(openapi.one_or_list(openapi.PREDICTION), 413, 422, 503),
        )
        async def score(request: Request, store: bool = False) -> Response:
            """Score one message or a list of them. With `store` they are published too, and get a `ref`."""

            def answer(items: list[Any], is_list: bool) -> Any:
                predictions = service.score(items, store=store)
                return predictions if is_list else predictions[0]

            return await post(request, answer)

    @app.get("/model", responses=openapi.answers(openapi.MODEL, 503))
    def model(request: Request) -> Response:
        """What this process's copy of the model holds."""
        refuse_other_sites(request)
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

    app.include_router(watching_routes(service), dependencies=[Depends(refuse_other_sites)])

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
