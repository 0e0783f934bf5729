"""What the commands on a live model print for a terminal."""

from stream_nb.cli.printing import printable, table
from stream_nb.model.labels import class_name
from stream_nb.operating.challenge import Challenge, Side
from stream_nb.operating.check import Result
from stream_nb.operating.labels import Listed, Preview
from stream_nb.streaming.state import Summary
from stream_nb.streaming.undoing import UndoResult

_TEXT_WIDTH = 40
_NAME_WIDTH = 24


def labels(listed: list[Listed]) -> str:
    def row(one: Listed) -> list[str]:
        outcome = f"{one.outcome}: {one.reason}" if one.reason else one.outcome
        label = "" if one.reason else "(retract)" if one.label is None else class_name(one.label)
        names = (_cut(name, _NAME_WIDTH) for name in (one.id, one.source, one.reporter))
        time = one.time[:19].replace("T", " ") if one.time else ""
        return [time, *names, label + " *" * one.standing, outcome, _cut(one.text, _TEXT_WIDTH)]

    headings = ["time (UTC)", "id", "source", "reporter", "label", "outcome", "text"]
    return table(headings, map(row, listed), middle="left", last="left")


def outcomes(totals: dict[str, int], shown: int) -> str:
    if not totals:
        return "No label matches."
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in totals.items())
    return f"{shown:,} of {sum(totals.values()):,} labels: {counts}. A * marks those that stand."


def preview(found: Preview) -> str:
    reach = f" The journal reaches back to {found.reach}, and older labels stay." if found.reach else ""
    if not found.records:
        return f"There is nothing to undo.{reach}"
    classes = ", ".join(f"{count:,} {printable(name)}" for name, count in found.standing.items())
    return (
        f"{found.records:,} labels match, from {found.first} to {found.last}. Among them:\n\n"
        f"{labels(found.examples)}\n\n"
        f"{sum(found.standing.values()):,} of them stand{f' ({classes})' if classes else ''}, and would be "
        f"removed. Whatever they replaced or retracted would stand again.{reach}"
    )


def undone(result: UndoResult | None) -> str:
    assert result is not None
    return (
        f"Undid {result.undone:,} labels: {result.removed:,} left the counts, "
        f"and {result.restored:,} came back."
        + f" {result.expired:,} could not be moved, since their text has expired." * bool(result.expired)
        + f" {result.unknown:,} are past the ledger's horizon." * bool(result.unknown)
    )


def model(summary: Summary) -> str:
    return (
        f"version {summary.version} ({sum(summary.class_counts.values()):,.0f} labels, "
        f"{summary.vocabulary_size:,} features)"
    )


def challenge(result: Challenge) -> str:
    def figures(side: Side) -> dict[str, str]:
        return {
            "model": side.settings,
            "accuracy": f"{side.accuracy:.2%}",
            "log loss": f"{side.log_loss:.4f}",
            "right alone": f"{side.only_right:,}",
            **{f"recall of {name}": f"{share:.2%}" for name, share in side.recall.items()},
            **{f"accuracy on {name}": f"{share:.2%}" for name, share in side.accuracy_by_source.items()},
        }

    first, second = figures(result.champion), figures(result.challenger)
    verdict = f"{result.winner} makes fewer mistakes" if result.winner else "They are too close to tell apart"
    return (
        f"On {result.labels:,} live labels, each scored before it was learned:\n\n"
        + table(
            ["", result.champion.name, result.challenger.name], ([at, first[at], second[at]] for at in first)
        )
        + f"\n\n{verdict} (p = {result.p_value:.2g})."
    )


def _cut(value: str | int | None, width: int) -> str:
    text = "" if value is None else " ".join(str(value)[: 10 * width].split())
    return text if len(text) <= width else text[: width - 1] + "…"


def checked(results: list[Result]) -> str:
    """A command to copy stands on a line of its own."""
    lines = []
    for result in results:
        detail, *commands = map(printable, result.detail.split("\n"))
        lines += [f"{result.level:<5}  {result.subject}: {detail}", *(f"         {one}" for one in commands)]
    faults = sum(result.level == "fault" for result in results)
    return "\n".join([*lines, "", f"{faults} fault(s) to mend." if faults else "The services can run."])
