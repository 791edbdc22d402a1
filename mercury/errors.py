"""The one error that users are meant to see."""


class MercuryError(Exception):
    """Bad input or usage. The message is one line: the cause and the remedy, never report text."""
