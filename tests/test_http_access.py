"""Who may use which route."""

from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient

from stream_nb.service.service import Service
from stream_nb.service.settings import Settings
from stream_nb.transport.sqlite import SqliteLog
from stream_nb.web.app import create_app
from tests.support.reference import two_classes
from tests.support.servers import eventually

OPEN = {"GET /healthz", "GET /readyz", "GET /metrics", "GET /plotly.js", "GET /openapi.json"}
SHARED = {"POST /score", "GET /model"}
PRIVATE = {"POST /learn", "POST /score?store=true", "POST /explain", "POST /drift/pin"}
PRIVATE |= {"GET /", "GET /drift", "GET /status", "GET /top-words"}


@contextmanager
def answering(folder, token, is_on_loopback):
    """Gives a function from headers to the routes that succeed with them."""
    settings = Settings(data=folder, token=token, scoring="multinomial")
    with closing(SqliteLog(folder)) as log, Service(settings, log, ["learner", "scorer"]) as service:
        service.learn(two_classes(20))
        eventually(lambda: not service.drift.problem)
        http = TestClient(create_app(service, is_on_loopback=is_on_loopback), "http://localhost:8000")
        described = {
            f"{method.upper()} {path}" for path, own in http.app.openapi()["paths"].items() for method in own
        }
        assert described <= OPEN | SHARED | PRIVATE

        def allowed(**headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            body = {"text": "free prize", "label": "spam"}
            answers = {
                one: http.request(*one.split(), json=body, headers=headers) for one in OPEN | SHARED | PRIVATE
            }
            refused = [answer for answer in answers.values() if not answer.is_success]
            assert all(one.status_code in (401, 403) and "prize" not in one.text for one in refused)
            assert not any("sesame" in answer.text for answer in answers.values())
            return {route for route, answer in answers.items() if answer.is_success}

        yield allowed


def test_off_loopback_nothing_private_is_served_without_a_token(tmp_path):
    with answering(tmp_path, None, is_on_loopback=False) as allowed:
        assert allowed() == allowed(authorization="Bearer ") == OPEN | SHARED


@pytest.mark.parametrize("is_on_loopback", [False, True])
def test_a_token_opens_everything_and_nothing_else_does(tmp_path, is_on_loopback):
    with answering(tmp_path, "sesame", is_on_loopback) as allowed:
        for wrong in "", "Bearer sesam", "Basic sesame", "sesame", b"Bearer s\xe9same":
            assert allowed(authorization=wrong) == OPEN
        assert allowed(authorization="bearer sesame", host="proxy.test") == OPEN | SHARED | PRIVATE


def test_on_loopback_another_site_gets_nothing_through_the_browser(tmp_path):
    with answering(tmp_path, None, is_on_loopback=True) as allowed:
        assert (
            allowed(origin="http://localhost:8000", sec_fetch_site="same-origin") == OPEN | SHARED | PRIVATE
        )
        assert allowed(origin="http://localhost:9000") == allowed(origin="null") == OPEN
        assert allowed(host="rebound.test:8000") == OPEN
        assert allowed(sec_fetch_site="cross-site", sec_fetch_dest="script") == OPEN


def test_the_page_cannot_be_framed(tmp_path):
    with closing(SqliteLog(tmp_path)) as log:
        http = TestClient(
            create_app(Service(Settings(), log, ["scorer"]), is_on_loopback=True), "http://localhost"
        )
        assert http.get("/").headers["content-security-policy"] == "frame-ancestors 'none'"
