"""What the name of a class says about a machine's health."""

import re

_FAULT = re.compile(
    r"anomal\w*|abnormal\w*|fault\w*|fail\w*|defect\w*|damage\w*|malfunction\w*|outliers?|errors?|alarms?|attacks?"
    r"|bad|broken|worn|loose\w*|crack\w*|leak\w*|(im|un)balance\w*|misalign\w*|unhealthy|nok|ng"
)
_NORMAL = re.compile(r"normal|healthy|ok|okay|good|nominal|baseline|pass(ed)?|none")
_NEGATIONS = {"no", "not", "non", "without", "free"}  # as in no_fault, not_ok and fault-free
_FLAG = re.compile(r"[-+]?[01](\.0*)?|true|false|yes|no|y|n|pos(itive)?|neg(ative)?", re.IGNORECASE)


def names_fault(label: str) -> bool:
    return _is_healthy(label) is False


def names_normal(label: str) -> bool:
    return _is_healthy(label) is True


def is_flag(label: str) -> bool:
    """Such as 0 and 1, of which either may mark the faults."""
    return _FLAG.fullmatch(label) is not None


def _is_healthy(label: str) -> bool | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
    is_negated = not _NEGATIONS.isdisjoint(words)
    if any(map(_FAULT.fullmatch, words)):
        return is_negated
    return not is_negated if any(map(_NORMAL.fullmatch, words)) else None
