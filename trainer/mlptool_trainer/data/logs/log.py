"""What a sample of a log's lines says about all of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mlptool_trainer.data.logs.channel_names import channel_names
from mlptool_trainer.data.logs.left_out import BLANK, LeftOut
from mlptool_trainer.data.logs.readings import ReadingPicker
from mlptool_trainer.data.logs.shapes import NUMBER, LineShape, find_shape, shape_of
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import quoted

_MOST_STATUS = 0.25  # lines of another shape for each reading; more are the readings of another sensor
_PAIR = re.compile(
    r"(?<![\w,(\[])(?<!,[-+])[-+]?\d+,([-+]?\d+)(?![\dx]|,[-+]?\d)"
)  # two whole numbers, or one with a decimal comma


@dataclass(frozen=True)
class Log:
    shape: LineShape
    names: tuple[str, ...] | None
    readings: int  # in the sample
    has_blank_between: bool  # some sketches print an empty line or a rule after every reading

    def picker(self, source: object, left_out: LeftOut) -> ReadingPicker:
        return ReadingPicker(source, self.shape, left_out, self.has_blank_between)


def find_log(source: object, lines: Sequence[str], decimal: str | None) -> Log | None:
    """None if no line holds a number."""
    shape, text = find_shape(lines, decimal or "."), "\n".join(lines)
    readings = shape and list(re.finditer(rf"^{shape.pattern}$(?P<blank>\n{BLANK}$)?", text, re.MULTILINE))
    if not shape or not readings:
        return None
    if not decimal and _has_decimal_commas(source, shape, [reading[0] for reading in readings]):
        return find_log(source, lines, ",")
    among = text[readings[0].start() : readings[-1].end()]
    others = Counter(map(shape_of, re.sub(rf"(?m)^{shape.pattern}$", "", among).splitlines()))
    if any(NUMBER in other and count > max(len(readings) * _MOST_STATUS, 3) for other, count in others.items()):
        raise MlptoolError(
            f"{source}: lines such as {quoted(readings[0][0].strip())} are mixed with others in no fixed order; "
            "print all the sensors in each reading"
        )
    blanks = sum(reading["blank"] is not None for reading in readings)
    names = channel_names(shape, text[: readings[0].start()].splitlines())
    return Log(shape, names, len(readings), has_blank_between=blanks > max(len(readings) / 2, 1))


def _has_decimal_commas(source: object, shape: LineShape, readings: list[str]) -> bool:
    """A point, or a sign after the comma, rules them out, and a zero as in 1,05 proves them. Otherwise it asks."""
    text = "\n".join(readings)
    seconds = _PAIR.findall(text)
    is_bare_pair = shape.text.strip(",;") == f"{NUMBER},{NUMBER}"
    if not seconds or is_bare_pair or re.search(r"\d\.\d", text) or any(second[0] in "-+" for second in seconds):
        return False
    if any(len(second) > 1 and second[0] == "0" for second in seconds):
        return True
    raise MlptoolError(
        f"{source}: the commas in {quoted(readings[0].strip())} could be decimal marks; give --decimal comma or point"
    )
