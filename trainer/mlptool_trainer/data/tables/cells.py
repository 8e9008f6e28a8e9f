"""What a cell says: a number as spreadsheets write it, or the name of a column that is no feature."""

import re
import unicodedata

_MISSING = {"", "nan", "-nan", "n/a", "#n/a", "?"}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_OTHER_MARK = {".": ",", ",": "."}

CLASS_NAMES = frozenset(
    "label labels class classes classlabel classid category gesture activity digit species "  # noqa: SIM905
    "klasse classe clase étiquette etiqueta".split()
)
LABEL_NAMES = CLASS_NAMES | {"target", "output", "outcome", "result"}

# Names are compared by `name_key`. One never suffices to leave a column out: see bookkeeping.py.
_NUMBER = "(id|no|nr|num|number|index|name)"
_SECONDS_IN = {
    r"s|secs?|seconds?": 1,
    r"ms|msecs?|millis|milliseconds?": 1e-3,
    r"us|\u03bcs|usecs?|micros|microseconds?": 1e-6,
    r"ns|nanos|nanoseconds?": 1e-9,
    r"min|minutes?": 60,
}
_TIME_UNIT = "|".join(_SECONDS_IN)
_UNIT = rf"({_TIME_UNIT}|utc)?( ?[(\[].*[)\]])?"
_TIME = "timestamp|datetime|unixtime|epoch|time|elapsed|uptime|zeit"
RECORDING_NAME = re.compile(rf"(recording|session|trial|take){_NUMBER}?|(sequence|series){_NUMBER}")
SUBJECT_NAME = re.compile(rf"(subject|subj|user|person|participant|volunteer|patient|writer|speaker){_NUMBER}?")
CLOCK_NAME = re.compile(
    rf"(timestamp|datetime|millis|micros|nanos|unixtime){_UNIT}|(milli|micro|nano)?secondselapsed"
    rf"|({_TIME}) ?[(\[]({_TIME_UNIT})[)\]]|(time|elapsed|uptime)(ms|us|ns)"
)
CLOCK_OR_MEASURE_NAME = re.compile(rf"(t|ts|date|datum|ms|(milli|micro)?seconds|{_TIME}){_UNIT}")
ID_NAME = re.compile(rf"|#|unnamed: ?\d+|id|idx|nr\.?|no\.|(row|sample|line|record|frame){_NUMBER}")
ID_OR_MEASURE_NAME = re.compile(r"no|index|row|sample|line|record|frame|sequence|series")
ID_SUFFIX = re.compile(r".*([-_ ][Ii][Dd]|[a-z]I[Dd])")  # of the name as written, so that "acid" is none
REMARK_NAME = re.compile(r"(remark|note|comment|description|file|filename|path)s?")
# In the name of a file.
SENSOR_NAME = re.compile(
    r"(?i)(?<![a-z])(acc(el(erometer|eration)?)?|gyr(o(scope)?)?|mag(netometer)?|gravity|orientation|barometer)(?![a-z])"
)

# In a table of pen points.
DRAWING_NAME = re.compile(rf"(drawing|sketch|sample|example|instance){_NUMBER}?|(gesture|glyph)(id|no|nr|index)|id")
PEN_AXIS_NAME = rf"(pos|pen|touch|raw)?{{}}(pos|coord|px)?{_UNIT}"  # with x or y in it
PEN_EXTRA_NAME = re.compile(rf"(stroke|point){_NUMBER}?|pen(up|down|state)?|pressure|z|(t|time){_UNIT}")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def parse_number(cell: str, decimal: str = ".") -> float | None:
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    cell = cell.strip()
    if cell.startswith(("- ", "+ ")):
        cell = cell[0] + cell[1:].lstrip()
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(f"[{_OTHER_MARK[decimal]}' ]", "", cell)
    if _OTHER_MARK[decimal] in cell or "_" in cell:
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None or parse_number(cell, ",") is not None


def name_key(name: str) -> str:
    """Column names match whatever their case, and whatever stands between their words."""
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", "", unicodedata.normalize("NFKC", name).strip()).casefold()


def is_time_name(key: str) -> bool:
    return bool(CLOCK_NAME.fullmatch(key) or CLOCK_OR_MEASURE_NAME.fullmatch(key))


def time_unit(key: str) -> float | None:
    """The seconds in one tick of a clock with this name, such as `millis`, `time_us` or `Time (s)`."""
    for spellings, seconds in _SECONDS_IN.items():
        if key != "ts" and re.fullmatch(rf"({_TIME}|t)?({spellings})(elapsed)?|.*[(\[]({spellings})[)\]]", key):
            return seconds
    return None
