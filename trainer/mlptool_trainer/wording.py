"""Putting users' text, counts and lists into one-line messages."""

LONGEST_NAME = 40


class Detail(str):
    """A note that asks nothing of the user, which the command line shows only with --verbose."""


def quoted(cell: str) -> str:
    """A user's text, fit for a one-line message."""
    return repr(cell if len(cell) <= LONGEST_NAME else cell[: LONGEST_NAME - 3] + "...")


def printable(name: str) -> str:
    """A name as it is, unless it is long or would move the terminal's cursor."""
    return name if name.isprintable() and len(name) <= LONGEST_NAME else quoted(name)


def listed(names: list[str], most: int = 12) -> str:
    shown = ", ".join(map(printable, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def hertz(rate: float) -> str:
    return f"{rate:,g} Hz"
