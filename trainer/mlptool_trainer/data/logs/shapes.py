"""The one rule for serial logs: their lines share a shape, whose numbers are the channels and whose words name them.

A shape is a line with a mark in place of all that may vary, so `x: -0.5 g, y: 12 g` has the shape `x: # g, y: # g`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

# The marks are control characters, which no line holds by the time that it comes here.
NUMBER, WORD, TIME, _NO_CHANNEL = "\x01", "\x02", "\x03", "\x04"
FIELD = re.compile(f"[{NUMBER}{WORD}{TIME}]")
MOST_LINES = 16  # of one reading
LONGEST_LINE = 20_000  # characters; a longer one is no sketch's

_CLEAR_GAIN = 0.3  # a reading takes several lines if that explains this share of the lines more
_DATE_OR_CHECKSUM = r"\d{4}[-/.]\d\d?[-/.]\d\d?T?|\d\d?[-/.]\d\d?[-/.]\d{4}|\*[0-9A-Fa-f]{1,2}$"
_TIME = r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)(?:,\d{3}(?=\]))?"  # [00:00:01.250,122] ends in microseconds
_WORD = r"(\w(?:[\w +.-]{0,60}[\w+])?)"
_PADDING = r"[^\S\n]"
_LETTER = r"[^\W\d]"
# Digits that belong to a name or a unit: A0, gyro_2x, "Sensor 1:", "ch[0]=", m/s^2. X0.5 is a name and a number.
_NAME_WITH_DIGITS = rf"{_LETTER}+[ \[#]\d\d?\]? ?[:=]|{_LETTER}+\d\w*(?!\d*\.\d|\w)|\^-?\d"
# A word that is a value: alone in its cell, as `lift` is in `7,lift,0.5`, or after a name, as in `label:lift`.
_ALONE_IN_CELL = rf"(?:(?<=[,;|])|^){_LETTER}+(?=[,;|]|$)(?![\w, ]*[:=(])"
_VALUE_WORD = re.compile(rf'{_ALONE_IN_CELL}|(?<=[:=])("?){_LETTER}\w*(?="?(?:[,;|}}]|$))')
_PADDED_SIGN = re.compile(r"(?<!\d)([-+]) +(?=\d)")
_TOKEN = re.compile(r"\w+|.")

_NAME = r"[^\W\d]\w*(?:[ \[#]\d+)?"
_UNIT = re.compile(r"(?<=\w)[(\[][^\W\d][^,()\[\]]*[)\]]")  # as in "Temp (C):"
_CLOCK = "timestamp"


def number_pattern(decimal: str, padded_signs: bool = False) -> str:
    mark, padding = re.escape(decimal), " *" * padded_signs
    return rf"(?:(?<!\d)[-+]{padding})?(?:0x[0-9A-Fa-f]{{1,8}}\b|\d+(?:{mark}\d+)?|(?<!\w)\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class LineShape:
    lines: tuple[str, ...]  # of one reading
    decimal: str = "."
    padded_signs: bool = False  # as in `-  28.4`; otherwise such a dash only parts a name from its number

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def fields(self) -> list[str]:
        return FIELD.findall(self.text)

    @cached_property
    def pattern(self) -> str:
        """Matches one reading, however it is padded. A number or a word is one group, and a time is three."""
        number = f"({number_pattern(self.decimal, self.padded_signs)})"
        marks = {NUMBER: number, WORD: _WORD, TIME: _TIME, _NO_CHANNEL: f"(?:{_DATE_OR_CHECKSUM})"}
        lines = []
        for line in self.lines:
            tokens = [token for token in _TOKEN.findall(line) if token != " "]
            # Padding may stand anywhere. Only between two fields must there be some.
            pads = [_PADDING + ("+" if {first, then} <= {NUMBER, WORD} else "*") for first, then in pairwise(tokens)]
            parts = zip(tokens, [*pads, _PADDING + "*"], strict=False)
            pieces = [(marks.get(token) or re.escape(token)) + pad for token, pad in parts]
            # A last word may be a state, such as HIGH, that has not changed so far.
            if line.count(NUMBER) > 1 and re.search(f"{NUMBER} {_LETTER}+$", line):
                pieces[-1] = f"{_LETTER}+{_PADDING}*"
            lines.append(_PADDING + "*" + "".join(pieces))
        return "\n".join(lines)


def shape_of(line: str, decimal: str = ".", digits_in_names: bool = True) -> str:
    return _with_value_words(_literal_shape(line, decimal, digits_in_names))


def _literal_shape(line: str, decimal: str, digits_in_names: bool) -> str:
    kept = _NAME_WITH_DIGITS if digits_in_names else r"\^-?\d"
    parts = f"(?P<other>{_DATE_OR_CHECKSUM})|(?P<time>{_TIME})|(?P<name>{kept})|(?P<number>{number_pattern(decimal)})"
    marks = {"other": _NO_CHANNEL, "time": TIME, "number": NUMBER}
    marked = re.sub(parts, lambda match: marks.get(str(match.lastgroup), match[0]), line[:LONGEST_LINE])
    return re.sub(r" ?([^\w \x01-\x04]) ?", r"\1", " ".join(marked.split()))  # padding is no part of the shape


def _with_value_words(marked: str) -> str:
    is_all_names = all(re.search(_LETTER, before) for before in marked.split(NUMBER)[:-1]) and marked.count(NUMBER) > 1
    if is_all_names and not re.search("[:=]", marked):  # x,1,y,2
        return marked
    return _VALUE_WORD.sub(rf"\1{WORD}", marked)


def find_shape(lines: Sequence[str], decimal: str = ".") -> LineShape | None:
    """The shape that most of these lines share."""
    shape, count = _find_shape(lines, decimal)
    if any(map(_PADDED_SIGN.search, lines)):
        # A dash is a sign if it comes and goes, or if it stands where a value begins.
        signed, signed_count = _find_shape([_PADDED_SIGN.sub(r"\1", line) for line in lines], decimal)
        begins_value = shape and re.search(rf"[=:,;(\[][-+]{NUMBER}", shape.text)
        if signed and (signed_count > count or begins_value or signed == shape):
            return replace(signed, padded_signs=True)
    return shape


def _find_shape(lines: Sequence[str], decimal: str) -> tuple[LineShape | None, int]:
    """Also how many of the lines it explains."""
    usual, glued = ([_literal_shape(line, decimal, in_names) for line in lines] for in_names in (True, False))
    # Digits right after a letter are part of a name, unless they change from line to line: X512 Y498.
    literal = glued if _commonest(glued, 1)[1] > 2 * _commonest(usual, 1)[1] else usual
    shapes = list(map(_with_value_words, literal))
    # First words that take turns name sensors: `A,1,2` and `G,3,4`.
    tagged = [own if shape.startswith(WORD) else shape for own, shape in zip(literal, shapes, strict=True)]
    shapes = tagged if _lines_per_reading(tagged) > _lines_per_reading(shapes) else shapes
    length = _lines_per_reading(shapes)
    unit, count = _commonest(shapes, length)
    if not count:
        return None, 0
    if length > 1:
        return LineShape(_from_its_start(unit), decimal), count * length
    merged, count = _with_label(unit[0], shapes)
    return LineShape((merged,), decimal), count


def _commonest(shapes: list[str], length: int) -> tuple[tuple[str, ...], int]:
    units = (tuple(shapes[start : start + length]) for start in range(len(shapes) - length + 1))
    counts = Counter(unit for unit in units if NUMBER in "".join(unit))
    unit = max(counts, key=lambda unit: (counts[unit], "".join(unit).count(NUMBER)), default=())
    return unit, counts[unit]


def _lines_per_reading(shapes: list[str]) -> int:
    """The distance at which lines with numbers clearly most often have the same shape."""
    best, agreement = 1, 0.0
    for length in range(1, min(MOST_LINES, len(shapes) // 2) + 1):
        same = [first == second for first, second in zip(shapes, shapes[length:], strict=False) if NUMBER in first]
        share = sum(same) / max(len(same), 1)
        if length == 1 or share > agreement + _CLEAR_GAIN:
            best, agreement = length, share
    return best


def _from_its_start(unit: tuple[str, ...]) -> tuple[str, ...]:
    """A capture may begin at any line. A reading begins after a blank one, and else at the first in the alphabet."""
    turns = [unit[start:] + unit[:start] for start in range(len(unit)) if unit[start]]
    lines = min(turns, key=lambda turn: (NUMBER in turn[-1], bool(turn[-1]), turn))
    while NUMBER not in lines[-1]:
        lines = lines[:-1]
    return lines


def _with_label(shape: str, shapes: list[str]) -> tuple[str, int]:
    """A word that gives way to others, each for several lines, is a label or a state: `lift: 1 2`, or `1 2 HIGH`.

    One before the numbers must last, since it could also be the name of a sensor."""
    tokens = _TOKEN.findall(shape)
    for place in (place for place, token in enumerate(tokens) if re.match(_LETTER, token)):
        before, after = "".join(tokens[:place]), "".join(tokens[place + 1 :])
        alike = re.compile(rf"{re.escape(before)}\w+{re.escape(after)}")
        variants = [other for other in shapes if alike.fullmatch(other)]
        changes = sum(first != second for first, second in pairwise(variants))
        lasting = {first for first, second in pairwise(variants) if first == second}
        if len(lasting) > 1 and (NUMBER not in after or changes < len(variants) / 4):
            return before + WORD + after, len(variants)
    return shape, shapes.count(shape)


def channel_names(shape: LineShape, lines_above: Sequence[str] = ()) -> tuple[str, ...] | None:
    """From the lines themselves, or else from a header above them. A channel without a name has an empty one."""
    names = _names_in(shape)
    if any(name and name != _CLOCK for name in names):
        return tuple(names)
    headers = (_as_header(line, len(names)) for line in reversed(lines_above))
    return next(filter(None, headers), tuple(names) if any(names) else None)


def _as_header(line: str, width: int) -> tuple[str, ...] | None:
    cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line.strip().rstrip(",;|"))]
    cells = line.split() if len(cells) == 1 and all(len(word) <= 3 for word in line.split()) else cells
    is_header = len(cells) == width and all(re.fullmatch(r"[^\W\d]\w*( ?[(\[].*[)\]])?", cell) for cell in cells)
    return tuple(cells) if is_header else None


def _names_in(shape: LineShape) -> list[str]:
    """Words name the run of fields after them: `x: #`, or `x,y,z = #,#,#`, or `tilt: #,#,#` for tilt1 to tilt3."""
    gaps = [_UNIT.sub("", gap) for gap in FIELD.split(shape.text)[:-1]]
    # Where names need no colon, the line begins with one. Elsewhere such a word is the unit of the number before it.
    ending = r"[:=]\W*$|\n.*\w\W*$" + (r"|\w[ ,]?$" if re.search(r"\w[ ,]?$", gaps[0]) else "")
    starts = [place for place, gap in enumerate(gaps) if re.search(_NAME, gap) and re.search(ending, gap)]
    names, headings = [""] * len(gaps), [""] * len(gaps)
    for start, end in zip(starts, [*starts[1:], len(gaps)], strict=False):
        words, run = [re.sub(r"\W", "", word) for word in re.findall(_NAME, gaps[start])], end - start
        is_list = re.search(rf"({_NAME}[,/ ]){{{run - 1}}}{_NAME}\W*$", gaps[start]) is not None
        names[start:end] = words[-run:] if is_list else [f"{words[-1]}{number}" for number in range(1, run + 1)]
        headings[start] = "".join(words[: -run if is_list else -1][-1:])
    names = [_CLOCK if field == TIME else name for field, name in zip(shape.fields, names, strict=True)]
    return _told_apart(names, headings)


def _told_apart(names: list[str], headings: list[str]) -> list[str]:
    """`Accel X: # Y: # Gyro X: # Y: #` has AccelX to GyroY. Where that does not do it, numbers do."""
    counts = Counter(filter(None, names))
    first_repeated = next((name for name in names if counts[name] > 1), None)
    heading, headed = "", []
    for name, word in zip(names, headings, strict=True):
        heading = word if name == first_repeated else heading
        headed.append(heading + name if counts[name] > 1 else name)
    return [
        f"{name}{headed[: place + 1].count(name)}" if name and headed.count(name) > 1 else name
        for place, name in enumerate(headed)
    ]
