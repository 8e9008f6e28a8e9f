"""Numbers and users' text as C source."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError

LONGEST_CONSTANT = 48  # characters of a label

# A header of one of these names would hide the C library's own or the runtime's, or be a Windows device.
TAKEN_NAMES = re.compile(
    r"alloca|arduino|assert|complex|ctype|endian|errno|fcntl|features|fenv|float|inttypes|io|iso646|limits|locale"
    r"|malloc|math|memory|newlib|pthread|sched|setjmp|signal|std(align|arg|atomic|bool|def|int|io|lib)|strings?"
    r"|tgmath|threads|time|uchar|unistd|wchar|wctype|main|mlp.*|con|prn|aux|nul|com\d|lpt\d",
    re.IGNORECASE,
)


def check_name(name: str) -> None:
    """The name starts every identifier and file name of a model."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise MlptoolError(f"the name {name!r} must start with a letter and have at most 40 of A-Z, a-z, 0-9 and _")
    if TAKEN_NAMES.fullmatch(name):
        raise MlptoolError(f"the name {name!r} would clash with other files; try {'my_' + name!r}")


def string(text: str) -> str:
    """UTF-8, with everything escaped that could end the literal or form a trigraph."""
    characters = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(characters)}"'


def constant_names(labels: Iterable[str]) -> list[str]:
    """The end of an identifier for each, such as LIGHTS_ON. Labels that would share one get their index after it."""
    names = [_constant_name(label) for label in labels]
    counts, taken = Counter(names), set(names)
    for index, name in enumerate(names):
        if counts[name] > 1:
            while names[index] in taken:
                names[index] += f"_{index}"
            taken.add(names[index])
    return names


def _constant_name(label: str) -> str:
    """Letters lose their accents, and those of other scripts become their code points."""
    text = unicodedata.normalize("NFKD", re.sub(r"^-(?=\d)", "minus ", label)).upper()
    letters = (each for each in text if not unicodedata.combining(each))
    spelled = "".join(each if each.isascii() or not each.isalnum() else f" U{ord(each):04X} " for each in letters)
    return "_".join(re.findall(r"[A-Z0-9]+", spelled))[:LONGEST_CONSTANT].rstrip("_") or "UNNAMED"


def plus(offset: int) -> str:
    """What follows a pointer to move it on by so much."""
    return f" + {offset}" if offset else ""


def ranges(numbers: Array) -> str:
    """Rising numbers for a comment, such as "0-4, 7"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def floats(values: Array) -> str:
    return lines(
        (np.format_float_scientific(v, unique=True, trim="0") + "f" for v in values.astype(np.float32)), 6, " " * 8
    )


def integers(values: Array, per_line: int = 16) -> str:
    return lines(map(str, values.ravel().tolist()), per_line)


def lines(items: Iterable[str], per_line: int, indent: str = "    ") -> str:
    words = list(items)
    return ",\n".join(indent + ", ".join(words[i : i + per_line]) for i in range(0, len(words), per_line))


def words(data: bytes) -> str:
    """Assembler directives for these bytes."""
    digits = np.frombuffer(data + bytes(-len(data) % 4), "<u4").astype(">u4").tobytes()
    return "\n".join(
        f"    .long 0x{digits[i : i + 40].hex(' ', -4).replace(' ', ',0x')}" for i in range(0, len(digits), 40)
    )
