"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import gc
import logging
import signal
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import fields
from typing import Any

import click

from stream_nb.cli import live, offline
from stream_nb.cli.options import ACCESS, FILE, build, config_option, json_option, options_of
from stream_nb.errors import StreamNBError
from stream_nb.files.options import FileOptions, SendOptions
from stream_nb.model.options import ModelOptions
from stream_nb.service.settings import Settings

# Each role accepts the other's flags without listing them, so that one command line serves both.
_SCORER_ONLY = {"min_labels", "predictions_topic", "keep"}
_LEARNER_ONLY = {
    "labels_topic",
    "label_path",
    "source_path",
    "reporter_path",
    "source_rank",
    "reporter_limit",
}
_LEARNER_ONLY |= {"ledger_size", "snapshot_interval", "erase_within"}
_EMBEDDED = {"data", "data_limit"}
_UNCHECKED = {"host", "port", "token", "min_labels", "start", *(field.name for field in fields(ModelOptions))}
_PATHS = {"id_path", "text_path", "label_path"}
_SEND = _PATHS | {"name", "kafka", "data", "client", "labels_topic", "messages_topic", "partitions"}
_SEND |= {"source_path", "reporter_path"}
_DEMO = _PATHS | {"name", "kafka", "client", "min_labels", "port"}
_DEMO |= {field.name for field in fields(ModelOptions)}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (StreamNBError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="stream-nb")
def main() -> None:
    """A Naive Bayes text classifier that learns continuously from a stream. Start with `stream-nb demo`."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S")
    logging.getLogger("stream_nb").setLevel(logging.INFO)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # whatever stops our work is reported once, by us
    gc.set_threshold(100_000)  # imports and batches make many objects, and few cycles
    signal.signal(signal.SIGTERM, signal.default_int_handler)


for command in (
    offline.train,
    offline.score,
    offline.explain,
    offline.evaluate,
    offline.compare,
    offline.drift,
    offline.model,
    live.labels,
):
    main.add_command(command)
for command in live.export, live.import_, live.pin, live.unpin, live.compare:
    offline.model.add_command(command)


@main.command()
@config_option
@options_of(Settings)
def serve(**values: Any) -> None:
    """Learn, score and serve HTTP in one process, on embedded storage or on Kafka."""
    _run(build(Settings, values), ("learner", "scorer"), range(8000, 8001))


@main.command()
@config_option
@options_of(Settings, hidden=_SCORER_ONLY | _EMBEDDED)
def learner(**values: Any) -> None:
    """Learn from the labels topic. Start more to scale out."""
    _run_on_kafka(build(Settings, values), "learner")


@main.command()
@config_option
@options_of(Settings, hidden=_LEARNER_ONLY | _EMBEDDED)
def scorer(**values: Any) -> None:
    """Score the messages topic. Start more to scale out."""
    _run_on_kafka(build(Settings, values), "scorer")


@main.command()
@click.argument("file", type=FILE)
@click.option(
    "--as",
    "role",
    type=click.Choice(["labels", "messages"]),
    default="labels",
    show_default=True,
    help="Labels are learned, and messages are scored.",
)
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="At most this many records a second.")
@config_option
@options_of(Settings, _SEND | ACCESS, hidden=ACCESS)
@options_of(SendOptions)
def send(file: str, role: str, rate: float | None, **values: Any) -> None:
    """Publish FILE as labels or as messages.

    FILE is as for `train`. Nothing is sent unless all of it can be.
    """
    from stream_nb.cli.send import send_file

    click.echo(send_file(file, role, rate, build(Settings, values), build(SendOptions, values)))


@main.command()
@click.argument("file", type=FILE, required=False)
@json_option
@config_option
@options_of(Settings, _DEMO | ACCESS, hidden=ACCESS)
@options_of(FileOptions)
def demo(file: str | None, as_json: bool, **values: Any) -> None:
    """Stream generated messages, or a labelled FILE, through a real learner and scorer.

    It needs no broker. With --kafka it makes topics of its own there, and deletes them at the end. On a
    terminal, its page stays up until Ctrl-C.
    """
    from stream_nb.demo.run import run_demo

    run_demo(file, build(Settings, values), build(FileOptions, values), as_json=as_json)


@main.command()
@click.option("--role", type=click.Choice(["learner", "scorer"]), help="Check for this role alone.")
@json_option
@config_option
@options_of(Settings, hidden=_UNCHECKED | _EMBEDDED | {"ledger_size", "snapshot_interval", "erase_within"})
def check(role: str | None, as_json: bool, **values: Any) -> None:
    """Try a cluster's connection, rights, topics and latest records, and say what to create or change.

    It takes the services' settings, and changes nothing. It ends with status 1 if a service could not run.
    """
    if (settings := build(Settings, values)).kafka is None:
        raise click.UsageError("give the cluster's --kafka HOST:PORT")
    from stream_nb.cli import printing, reports
    from stream_nb.operating.check import check_cluster

    logging.getLogger("stream_nb").setLevel(logging.WARNING)
    results = list(check_cluster(settings, [role] if role else ["learner", "scorer"]))
    is_sound = all(result.level != "fault" for result in results)
    printing.show({"ok": is_sound, "results": results}, as_json, lambda: reports.checked(results))
    click.get_current_context().exit(0 if is_sound else 1)


def _run_on_kafka(settings: Settings, role: str) -> None:
    if settings.kafka is None:
        raise click.UsageError(
            f"a {role} needs --kafka HOST:PORT. To run without a broker, use `stream-nb serve`."
        )
    _run(settings, (role,), range(8001, 8101))


def _run(settings: Settings, roles: Collection[str], usual_ports: range) -> None:
    from prometheus_client import disable_created_metrics

    from stream_nb.service.connect import open_log, patiently
    from stream_nb.service.memory import share_one_heap
    from stream_nb.service.service import Service
    from stream_nb.service.worker import logger
    from stream_nb.web.server import listen, serve

    share_one_heap()
    disable_created_metrics()  # type: ignore[no-untyped-call]  # they would double the series
    with (
        suppress(KeyboardInterrupt),
        listen(settings.host, usual_ports if settings.port is None else [settings.port]) as listener,
        closing(patiently(lambda: open_log(settings))) as log,
        Service(settings, log, roles) as service,
    ):
        logger.info("running the %s of %s on %s", " and ".join(roles), settings.name, log.description)
        gc.freeze()  # or each full collection would walk all of numba's objects
        serve(service, listener)
