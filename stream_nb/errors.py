"""Errors whose message is written for the user: it gives the cause and, where there is one, the remedy."""


class StreamNBError(Exception):
    """The base of the errors below."""


class InputError(StreamNBError, ValueError):
    """Texts, labels, files or settings that cannot be used. Nothing was changed."""


class NotReadyError(StreamNBError, ValueError):
    """The model has learned too little to answer."""


class FormatError(StreamNBError, ValueError):
    """A model file or model log is damaged, is something else, or comes from a newer release."""


class UnavailableError(StreamNBError):
    """The broker or the database failed to answer. Trying again may work."""


class DeniedError(StreamNBError):
    """The broker's rights do not allow it."""
