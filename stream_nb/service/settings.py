"""The services' settings. Each field is a flag, a STREAM_NB_* variable and a TOML key."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from stream_nb.errors import InputError
from stream_nb.ledger.size import DEFAULT_IDS, MOST_IDS
from stream_nb.ledger.sources import Sources
from stream_nb.model.options import ModelOptions
from stream_nb.options import option
from stream_nb.service.access import KafkaAccess

TOPIC_ROLES = ("labels", "messages", "predictions", "rejected", "model", "drift")
LEAST_WINDOW, DEFAULT_WINDOW, MOST_WINDOW = 10, 1000, 20_000


def _topic(role: str) -> Any:
    return option(None, f"The {role} topic.  [default: NAME.{role}]", metavar="TOPIC")


@dataclass(frozen=True)
class Settings(KafkaAccess, ModelOptions):
    name: str = option("stream-nb", "The model's name, which starts its topics' and groups' names.")
    kafka: str | None = option(None, "Kafka brokers, separated by commas.", metavar="HOST:PORT")
    data: Path = option(
        Path("stream-nb-data"),
        "The folder for embedded storage, used without --kafka.",
        type=click.Path(file_okay=False, path_type=Path),
    )
    data_limit: int = option(
        512,
        "Megabytes that each topic there may keep of what has been read.",
        type=click.IntRange(1),
        metavar="MB",
    )
    client: str | None = option(
        None,
        "What reads and writes batches.  [default: confluent-kafka if installed]",
        type=click.Choice(["kafka-python", "confluent-kafka"]),
    )
    host: str = option("127.0.0.1", "The address that HTTP listens on.")
    port: int | None = option(
        None,
        "The HTTP port; 0 takes any.  [default: 8000 for serve, else the first free one from 8001]",
        type=click.IntRange(0, 65535),
    )
    token: str | None = option(
        None, "What HTTP requests must bear. Off loopback, some routes need one.", is_secret=True
    )

    min_labels: int = option(
        20, "Messages wait until two classes have this many labels each.", type=click.IntRange(1)
    )
    drift_window: int = option(
        DEFAULT_WINDOW,
        "Scored messages in a window of drift; 0 tracks none.",
        type=click.IntRange(0, MOST_WINDOW),
    )

    ledger_size: int | None = option(
        None,
        f"The ids, and the labels, that the ledger remembers; 0 ignores ids.  [new model: {DEFAULT_IDS}]",
        type=click.IntRange(0, MOST_IDS),
    )
    source_rank: tuple[str, ...] = option(
        (), "Rank a source as auto, user or moderator. Repeatable.", metavar="SOURCE=RANK", multiple=True
    )
    reporter_limit: int = option(
        0,
        "The most labels that one reporter may give in an hour.  [default: no limit]",
        type=click.IntRange(0, 2**40),
    )
    shadow: str | None = option(
        None, "Challenge the model of this name: read its labels and messages topics.", metavar="NAME"
    )

    labels_topic: str | None = _topic("labels")
    messages_topic: str | None = _topic("messages")
    predictions_topic: str | None = _topic("predictions")
    rejected_topic: str | None = _topic("rejected")
    model_topic: str | None = _topic("model")
    drift_topic: str | None = _topic("drift")
    learner_group: str | None = option(None, "The learners' consumer group.  [default: NAME.learners]")
    scorer_group: str | None = option(None, "The scorers' consumer group.  [default: NAME.scorers]")
    partitions: int = option(4, "Partitions of each topic that has to be created.", type=click.IntRange(1))
    start: str = option(
        "earliest",
        "Where a new model or scorer group starts: earliest, latest, or an ISO 8601 time.",
        flag="from",
        metavar="WHEN",
    )

    id_path: str = option("id", "The JSON path of a record's id.", metavar="PATH")
    text_path: tuple[str, ...] = option(
        ("text",), "The JSON path of its text. Repeat it to join fields.", metavar="PATH", multiple=True
    )
    label_path: str = option("label", "The JSON path of its label.", metavar="PATH")
    source_path: str = option("source", "The JSON path of a label's source.", metavar="PATH")
    reporter_path: str = option("reporter", "The JSON path of a label's reporter.", metavar="PATH")
    keep: tuple[str, ...] = option(
        (),
        "A JSON path to copy from each message to its prediction. Repeatable.",
        metavar="PATH",
        multiple=True,
    )
    message_format: str = option(
        "auto",
        "How to read messages. With auto, what opens with { is JSON and the rest is plain text.",
        type=click.Choice(["auto", "json", "text"]),
    )

    session_timeout: float = option(
        10.0, "Seconds until a dead member's partitions move on.", type=click.FloatRange(1, 300)
    )
    snapshot_interval: float = option(10.0, "The least seconds between snapshots.", type=click.FloatRange(0))
    erase_within: float = option(
        900.0, "Seconds until a retracted label's words have left the model log.", type=click.FloatRange(0)
    )

    def __post_init__(self) -> None:
        topics = [self.topic(role) for role in TOPIC_ROLES]
        for topic in self.name, *topics:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
                raise InputError(
                    f"{topic!r} cannot name a topic: use up to 249 letters, digits, '.', '_' or '-'"
                )
        # Labels and messages may share a topic. Anything else would feed a service its own output.
        if len({*topics[1:]}) < len(topics) - 1 or topics[0] in topics[2:]:
            raise InputError(
                "the predictions, rejected, model and drift topics must each differ from every other"
            )
        if self.start not in ("earliest", "latest"):
            self.start_time_ms()
        if self.shadow == self.name:
            raise InputError("a challenger needs a --name of its own, besides --shadow")
        if self.group("learner") == self.group("scorer"):
            raise InputError("--learner-group and --scorer-group must differ")
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("the token must be printable ASCII, with no spaces or line breaks")
        if 0 < self.drift_window < LEAST_WINDOW:
            raise InputError(f"--drift-window takes 0, or at least {LEAST_WINDOW} messages")
        Sources(self.source_rank)

    def topic(self, role: str) -> str:
        owner = self.shadow if self.shadow and role in ("labels", "messages") else self.name
        return getattr(self, f"{role}_topic") or f"{owner}.{role}"

    def group(self, role: str) -> str:
        return getattr(self, f"{role}_group") or f"{self.name}.{role}s"

    def start_time_ms(self) -> int:
        try:
            return time_ms(self.start)
        except ValueError:
            raise InputError(
                f"--from takes earliest, latest or a time such as 2027-01-31T09:00Z, not {self.start!r}"
            ) from None


def time_ms(text: str) -> int:
    """From ISO 8601, which is UTC unless it has an offset."""
    time = datetime.fromisoformat(text)
    return max(0, round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000))
