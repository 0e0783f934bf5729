"""The live page in a real browser, and what it tells apart."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from stream_nb.drift.accuracy import Accuracy
from stream_nb.drift.shifts import Shift, Word
from stream_nb.drift.vocabulary import Window
from stream_nb.monitoring.diagnosis import Signs, diagnose
from stream_nb.monitoring.progress import Backlog, Standing
from stream_nb.service.settings import Settings
from tests.support.browser import opened
from tests.support.live import Live
from tests.support.traffic import chatter, labels_of, messages_of, with_campaign

MARKUP = '<img src=x onerror="document.title=1"><a href="y">z</a></script>'

expect.set_options(timeout=30_000)


def test_the_page_follows_a_campaign_and_keeps_markup_as_text(tmp_path):
    with (
        closing(Live(Settings(data=tmp_path, drift_window=200))) as live,
        opened(str(live.http.base_url)) as page,
    ):
        expect(page.locator("#findings")).to_contain_text("not ready")
        for seed in range(3):
            live.learn(
                *[one | {"label": one["label"].replace("spam", MARKUP)} for one in labels_of(100, seed)]
            )
        live.http.post("/score", json=messages_of(chatter(800)))
        expect(page.locator("#findings")).to_contain_text("All is well")
        live.http.post("/score", json=messages_of(with_campaign(chatter(200, seed=1), MARKUP)))
        expect(page.locator("#findings")).to_contain_text("A campaign")
        expect(page.locator("#rising")).to_contain_text("onerror")
        expect(page.locator("#top")).to_contain_text(MARKUP)
        expect(page.locator("#accuracy-figure")).to_have_text(f"{live.metric('accuracy'):.1%}")
        for chart, lines in ("throughput", 2), ("lag", 2), ("accuracy", 1), ("drift", 4):
            expect(page.locator(f"#{chart} .scatterlayer .trace")).to_have_count(lines)

        page.fill("#text", f"a prize {MARKUP}")
        page.click("#try button")
        expect(page.locator("#verdict")).to_contain_text(MARKUP)
        expect(page.locator("#reasons")).to_contain_text("priz")
        before = live.service.summary().class_counts
        for label in MARKUP, "ham":  # the second corrects the first
            page.get_by_role("button", name=f"It is {label}").click()
            expect(page.locator("#outcome")).to_contain_text(f"Labelled {label}")
            assert live.service.summary().class_counts == before | {label: before[label] + 1}
        page.fill("#other", "<b>new</b>")
        page.press("#other", "Enter")
        expect(page.locator("#top")).to_contain_text("<b>new</b>")
        assert live.service.summary().class_counts == before | {"<b>new</b>": 1}
        assert (page.locator("img, a").count(), page.title()) == (0, "stream-nb · stream-nb")

        paper = page.locator("#drift .main-svg").first
        expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
        page.emulate_media(color_scheme="dark")
        expect(paper).to_have_css("background-color", "rgb(26, 32, 42)")
        page.set_viewport_size({"width": 380, "height": 700})
        page.wait_for_timeout(1000)
        assert (
            page.locator("html").bounding_box()["width"]
            == 380
            >= page.locator("#drift").bounding_box()["width"]
        )
        live.service.context.stopping.set()
        expect(page.locator("#findings")).to_contain_text("does not answer")


def test_the_page_teaches_an_empty_model_through_its_own_paths(tmp_path):
    settings = Settings(data=tmp_path, text_path=("mail.body",), label_path="verdict.junk", scoring="vote")
    with closing(Live(settings)) as live, opened(str(live.http.base_url)) as page:
        page.fill("#text", "free prize")
        page.click("#try button")
        expect(page.locator("#outcome")).to_contain_text("two classes")
        live.learn(
            *(
                {"mail": {"body": text}, "verdict": {"junk": junk}}
                for text, junk in (("prize", True), ("lunch", False))
            )
        )
        expect(page.locator("#facts")).to_contain_text("2 labels")
        page.click("#try button")
        expect(page.locator("#reasons")).to_have_text(re.compile(r"prize.* for true"))
        page.click("text=It is true")
        expect(page.locator("#facts")).to_contain_text("3 labels")
        assert live.service.summary().class_counts == {False: 1, True: 2}


def test_a_backlog_tells_a_stall_from_a_wait():
    backlog = Backlog("topic")
    looks = [
        ((0, 0), (0, 0)),
        ((9, 5), (2, 5)),
        ((20, 5), (4, 5)),
        ((20, 8), (10, 5)),
        ((20, 8), (20, 5)),
        ((20, 8), (20, 8)),
    ]
    found = [
        backlog.look(dict(enumerate(ends)), dict(enumerate(done)), 10 * at)
        for at, (ends, done) in enumerate(looks)
    ]
    assert [(one.wait_seconds, one.stall_seconds) for one in found] == [
        (0, 0),
        (0, 0),
        (10, 0),
        (10, 0),
        (10, 10),
        (0, 0),
    ]


def windows(divergences, minutes_apart):
    shifts = [
        Shift(one > 0, 1000, one, 0.005, [Word("crypto", 0.1, 0, 0)] * (one > 0), []) for one in divergences
    ]
    return [Window(time_ms=60_000 * minutes_apart * at, rolling=one) for at, one in enumerate(shifts)]


FALLEN = Accuracy(1000, 0.6, 1, {}, {}, True, 0.98)


@pytest.mark.parametrize(
    ("signs", "titles"),
    [
        ({}, ["All is well"]),
        ({"quiet_seconds": (900, 900)}, ["quiet"]),
        ({"quiet_seconds": (900, 0)}, ["No labels"]),
        ({"windows": windows([0, 0.01], 1)}, ["campaign"]),
        ({"windows": windows([0.03] * 20, 10)}, ["as they usually do"]),
        ({"windows": windows([0.03] * 20 + [0.1], 10)}, ["campaign"]),
        ({"accuracy": FALLEN}, ["suspect the labels"]),
        ({"accuracy": FALLEN, "windows": windows([0.01], 1)}, ["campaign", "has fallen."]),
        ({"standings": {"learners": Standing("t", 9, 1, {}, 30, 30)}}, ["A learner has stalled"]),
        ({"standings": {"scorers": Standing("t", 9, 1, {}, 30, 0)}}, ["The scorers are behind"]),
        ({"standings": {"follower": Standing("t", 9, 1, {}, 30, 0)}}, ["stale"]),
        (
            {"standings": {"scorers": Standing("t", 9, 1, {}, 30, 30)}, "why_not_ready": "labels"},
            ["not ready"],
        ),
        ({"unmeasured_seconds": 30, "quiet_seconds": (900, 900)}, ["does not answer"]),
    ],
)
def test_the_diagnosis(signs, titles):
    found = diagnose(Signs(None, 0, {}, (0, 0), [], None, {})._replace(**signs))
    assert all(part in one.title for part, one in zip(titles, found, strict=True))


def test_the_page_asks_for_the_token(tmp_path):
    with (
        closing(Live(Settings(data=tmp_path, token="sesame"))) as live,
        opened(str(live.http.base_url)) as page,
    ):
        live.service.learn(labels_of(50))
        for token in "wrong", "sesame":
            expect(page.locator("#findings")).to_contain_text("needs the token")
            assert "prize" not in page.content()
            page.fill("#token", token)
            page.press("#token", "Enter")
        expect(page.locator("#top")).to_contain_text("prize")
        expect(page.locator("#unlock")).to_be_hidden()
