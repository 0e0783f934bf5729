"""Who may overrule whom."""

from collections.abc import Iterable

from stream_nb.errors import InputError

RANKS = {"auto": 1, "user": 2, "moderator": 3}
DEFAULT_SOURCE = "user"


def source_name(given: str | int | None) -> str:
    return DEFAULT_SOURCE if given is None else str(given).strip().casefold() or DEFAULT_SOURCE


class Sources:
    """One that has not been given a rank has a user's."""

    def __init__(self, ranked: Iterable[str] = ()) -> None:
        """From pairs such as rules=auto."""
        self._ranks = dict(RANKS)
        for pair in ranked:
            source, _, rank = pair.rpartition("=")
            if not source.strip() or not source.isprintable() or rank.strip().casefold() not in RANKS:
                raise InputError(
                    f"--source-rank takes SOURCE=auto, SOURCE=user or SOURCE=moderator, not {pair!r}"
                )
            self._ranks[source_name(source)] = RANKS[source_name(rank)]

    def rank(self, name: str) -> int:
        return self._ranks.get(name, RANKS[DEFAULT_SOURCE])

    def shown(self, name: str) -> str:
        """In metrics, where producers must not be able to add series."""
        return name if name in self._ranks else "other"

    def all_shown(self) -> list[str]:
        return [*self._ranks, "other"]
