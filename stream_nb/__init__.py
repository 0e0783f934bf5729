"""A Naive Bayes text classifier that learns continuously from a stream."""

from typing import TYPE_CHECKING

from stream_nb.errors import StreamNBError

if TYPE_CHECKING:
    from stream_nb.model.classifier import TextClassifier

__all__ = ["StreamNBError", "TextClassifier"]


def __getattr__(name: str) -> object:
    # numba is slow to import, and `stream-nb --help` has no use for it.
    if name == "TextClassifier":
        from stream_nb.model.classifier import TextClassifier

        return TextClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
