"""Drift in running services."""

from contextlib import closing

from stream_nb.service.settings import Settings
from tests.support.live import Live
from tests.support.servers import eventually
from tests.support.traffic import chatter, labels_of, messages_of, with_campaign


def drift_at(http, window, filled=0):
    def reached():
        found = http.get("/drift").json()
        return (found["window"], found["filled"]) == (window, filled) and found

    return eventually(reached)


def test_scorers_share_windows_that_outlive_them(cluster):
    """The campaign reaches only one of two scorers."""
    flags = "--drift-window", 200
    learner, *scorers = (cluster.start(role, *flags) for role in ("learner", "scorer", "scorer"))
    cluster.produce("labels", labels_of(200))
    eventually(lambda: all("partitions [" in one.log for one in scorers))
    for step in range(11):
        texts = messages_of(chatter(400, seed=step))
        if step % 2:
            cluster.produce("messages", texts, partitions=4)
        else:
            assert scorers[step // 2 % 2].http.post("/score", json=texts).is_success
        eventually(lambda: learner.http.get("/drift").json()["window"] >= 1.5 * (step + 1))  # noqa: B023
    assert learner.metric("drift_alarms_total") == 0
    eventually(lambda: len(learner.http.get("/drift").json()["history"]) >= 20)

    scorers[0].http.post("/score", json=messages_of(with_campaign(chatter(400, seed=20))))
    eventually(lambda: learner.metric("drift_alarm", reference="rolling"))
    for one in scorers:
        one.stop()
    restarted = cluster.start("scorer", *flags)
    found = eventually(
        lambda: (own := restarted.http.get("/drift").json()) == learner.http.get("/drift").json() and own
    )
    assert sorted(found["last_alarm"]["rising_words"][:2]) == ["airdrop", "crypto"]
    assert (
        restarted.metric("drift_windows_total"),
        restarted.metric("drift_alarm", reference="rolling"),
    ) == (0, 1)
    assert "crypto" not in restarted.http.get("/metrics").text


def test_the_topic_stays_small_and_a_restart_forgets_nothing(tmp_path):
    settings = Settings(data=tmp_path, scoring="multinomial", drift_window=100)
    with closing(Live(settings)) as live:
        live.learn(*labels_of(100))
        for step in range(4):
            live.service.drift._sampler._saved = 20  # as after a quiet while
            live.http.post("/score", json=messages_of(chatter(1500, seed=step)))
            drift_at(live.http, 15 * (step + 1))
        assert live.http.post("/drift/pin").json() == {"ok": True}
        live.http.post("/score", json=messages_of(chatter(230, seed=9)))
        before = drift_at(live.http, 62, 30)
        assert before["pinned"]["reference_messages"] == 100
        assert before["coverage"] > 0.8
        assert live.log.starts("stream-nb.drift")[0] > 150
        live.http.post("/score", json=messages_of(chatter(5)))  # published as it stops
    with closing(Live(settings)) as live:
        assert drift_at(live.http, 62, 35) == before | {"filled": 35}


def test_swapped_labels_raise_the_accuracy_alarm_in_every_process(tmp_path):
    settings = Settings(data=tmp_path)
    with closing(Live(settings)) as live:
        for seed in range(10):
            live.learn(*labels_of(100, seed))
        assert (live.metric("accuracy_alarm"), live.metric("accuracy") > 0.95) == (0, True)
        live.learn(*labels_of(150, 11, swapped=True, source="auto"))
        before = live.http.get("/drift").json()
        assert (before["accuracy_alarm"], before["alarm"], live.metric("accuracy_alarms_total")) == (
            True,
            False,
            1,
        )
        (finding,) = live.http.get("/status").json()["findings"]
        assert "suspect the labels" in finding["title"]
        assert "source auto" in finding["detail"]
    with closing(Live(settings)) as live:
        eventually(lambda: live.http.get("/drift").json() == before)
        assert (live.metric("accuracy_alarm"), live.metric("accuracy_alarms_total")) == (1, 0)


def test_a_topic_that_will_not_do_stops_only_drift(cluster):
    cluster.create("drift")
    cluster.produce("drift", [b"someone's own record"])
    service = cluster.start("serve", "--drift-window", 10)
    cluster.produce("labels", labels_of(100))
    cluster.produce("messages", messages_of(chatter(500)))
    cluster.documents("predictions", 500)
    assert "not a stream-nb drift record" in service.http.get("/drift").json()["problem"]
    assert service.http.post("/drift/pin").status_code == 503
    assert [one.value() for one in cluster.records("drift")] == [b"someone's own record"]


def test_a_window_of_0_stores_nothing(tmp_path):
    with closing(Live(Settings(data=tmp_path, drift_window=0))) as live:
        live.learn(*labels_of(100))
        assert live.score("a prize")["label"] == "spam"
        assert "--drift-window" in live.http.get("/drift").json()["problem"]
        assert not live.log.has("stream-nb.drift")
