"""The templates of generated C, and the runtime's files pasted into it, so that an export has only what it uses."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

import mlptool_firmware
from mlptool_export.cores import CORES, PORTABLE
from mlptool_export.cores.core import Core
from mlptool_export.emit import c_text

RUNTIME = mlptool_firmware.ROOT / "runtime"
INCLUDE = re.compile(r'^#include "(mlp_\w+\.h)"\n', re.MULTILINE)


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.jinja").render(values)


def amalgamate(source: str, cores: Sequence[Core] = (), included: set[str] | None = None) -> str:
    """Replaces the first #include of each of the runtime's files with its text, and drops the later ones.

    Assembly gets the kernels of `cores`. The files in `included` count as pasted already, and new ones join them."""
    pasted = set() if included is None else included

    def text_of(include: re.Match[str]) -> str:
        if (name := include[1]) in pasted:
            return ""
        pasted.add(name)
        if (path := RUNTIME / name).exists():
            text = path.read_text(encoding="utf-8")
        else:  # it follows from the table of cores
            text = render(name, cores=list(CORES.values()), portable=PORTABLE, kernel_files=_kernel_files(cores))
        return f"\n{INCLUDE.sub(text_of, text)}\n"

    return re.sub(r"\n{3,}", "\n\n", INCLUDE.sub(text_of, source))


def runtime_version() -> str:
    """A checksum of the whole runtime, as a C constant."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(RUNTIME.glob("*.h")))
    return f"0x{zlib.crc32(''.join(texts).encode()):08x}ul"


def _kernel_files(cores: Sequence[Core]) -> dict[str, list[Core]]:
    """Each file with the cores that need it. One that cores share comes before their own."""
    files: dict[str, list[Core]] = {}
    for core in cores:
        for name in core.kernel_files:
            files.setdefault(name, []).append(core)
    return files


class _CompiledTemplates(FileSystemBytecodeCache):
    """In the user's own temporary folder, since compiling them takes longer than the rest of a small export."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("mlptool_export.emit"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    with suppress(OSError, RuntimeError):  # there is no folder that is safe to use
        templates.bytecode_cache = _CompiledTemplates()
    templates.filters.update(floats=c_text.floats, integers=c_text.integers, words=c_text.words, plus=c_text.plus)
    templates.filters.update(ranges=c_text.ranges, is_one_of=_is_one_of)
    return templates


def _is_one_of(cores: Sequence[Core]) -> str:
    """The preprocessor's test for these cores."""
    tests = [f"MLP_CORE == {core.macro}" for core in cores]
    return " || \\\n    ".join(" || ".join(tests[first : first + 3]) for first in range(0, len(tests), 3))
