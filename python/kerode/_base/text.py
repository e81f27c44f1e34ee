"""A user's text, made safe to show."""

import logging
import re

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def log(message: str) -> None:
    """To stderr, unless the program has set up logging."""
    logging.getLogger("kerode").warning("%s", printable(message))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that XML forbids."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)
