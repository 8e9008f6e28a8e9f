"""The bytes of a TensorFlow Lite file, from the C array that `xxd -i` and its like make of them."""

import re
from collections.abc import Iterator
from itertools import islice

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import quoted

TFLITE_MARK = b"TFL3"  # follows the first four bytes
EON_MARK = "used_operators_e"  # an enum in the C++ that Edge Impulse's EON compiler writes
# Comments, strings, and lines for the preprocessor. Each may be unterminated, which avoids backtracking.
_NOT_CODE = re.compile(r'/\*.*?(?:\*/|\Z)|//[^\n]*|"[^"\n]*"?|#[^\n]*', re.DOTALL)
_LIST = re.compile(r"\{([^{}]*)(\}?)")
_ITEM = re.compile(r"[^,\s]+")
_NUMBER = re.compile(r"(-?)(?:0x([0-9a-f]{1,8})|0([0-7]{0,8})|([1-9][0-9]{0,8}))[ul]{0,2}", re.IGNORECASE)


def is_tflite(start: bytes) -> bool:
    return start[4:8] == TFLITE_MARK


def tflite_in_c(source: bytes) -> bytes:
    # Only ASCII matters, which every code page spells alike, and UTF-16 with zeros between.
    text = source.replace(b"\0", b"").decode("latin-1")
    models = [found for found in _LIST.finditer(_NOT_CODE.sub(" ", text)) if _starts_as_tflite(found[1])]
    if not models and EON_MARK in text:
        raise MlptoolError(
            "is Edge Impulse's compiled form (EON), which holds no TensorFlow Lite model; "
            "download the .tflite file from the project's dashboard"
        )
    if not models:
        raise MlptoolError(
            "has no C array with the bytes of a TensorFlow Lite model; if it only declares one, "
            "give the file that defines it"
        )
    if len(models) > 1:
        raise MlptoolError(f"has {len(models)} TensorFlow Lite models; leave one of them in a copy of the file")
    items, end = models[0].groups()
    if not end:
        raise MlptoolError("is not a whole C file: the model's array has no closing brace")
    return bytes(_bytes(items))


def _starts_as_tflite(items: str) -> bool:
    try:
        return is_tflite(bytes(islice(_bytes(items), 8)))
    except MlptoolError:
        return False


def _bytes(items: str) -> Iterator[int]:
    known: dict[str, int] = {}  # a large array repeats a few hundred spellings
    for found in _ITEM.finditer(items):
        item = found[0]
        if item not in known:
            known[item] = _byte(item)
        yield known[item]


def _byte(item: str) -> int:
    if number := _NUMBER.fullmatch(item):
        sign, hexadecimal, octal, decimal = number.groups()
        value = int(sign + (hexadecimal or decimal or octal or "0"), 16 if hexadecimal else 10 if decimal else 8)
        if -128 <= value <= 255:  # an array of signed char has the negative ones
            return value % 256
    raise MlptoolError(f"the model's array has {quoted(item)}, which is not a byte")
