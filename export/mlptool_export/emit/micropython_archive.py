"""The .bin and .lib files, which mlp_runtime.read takes apart: named sections, each a list of arrays.

A section starts with one block of text: the model's hash, the section's name, the number of blocks up to the next
section or 0 for the last, the sum of all items, and each array's type and length."""

import io
import re
import tokenize
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from mlptool_trainer.arrays import Array

BLOCK_BYTES = 96
TYPECODES = {1: "b", 2: "h", 4: "i"}
RUNTIME_IMPORT = re.compile(r"^from (mlp_(?!runtime\b)\w+) import (.+)$", re.MULTILINE)


def archive(model_hash: int, sections: Mapping[str, Sequence[Array]]) -> bytes:
    written = []
    for place, (name, arrays) in enumerate(sections.items(), 1):
        body = b"".join(each.tobytes() for each in arrays)
        blocks = 0 if place == len(sections) else -(-len(body) // BLOCK_BYTES)
        total = sum(int(each.sum(dtype=np.int64)) for each in arrays)
        shapes = " ".join(f"{TYPECODES[each.itemsize]} {len(each)}" for each in arrays)
        header = f"{model_hash:08X} {name} {blocks} {total} {shapes}".ljust(BLOCK_BYTES)
        written += [header.encode("ascii"), body.ljust(blocks * BLOCK_BYTES, b"\0")]
    return b"".join(written)


def sections_of(data: bytes) -> dict[str, bytes]:
    """Each with its header and its padding."""
    sections, start = {}, 0
    while start < len(data):
        _, name, blocks, *_ = data[start : start + BLOCK_BYTES].decode("ascii").split()
        end = start + (1 + int(blocks)) * BLOCK_BYTES if int(blocks) else len(data)
        sections[name], start = data[start:end], end
    return sections


def without_sections(data: bytes, names: Collection[str]) -> bytes:
    return b"".join(section for name, section in sections_of(data).items() if name not in names)


def packed_module(source: str) -> Array:
    """A module as a section. A board holds its text while compiling, so it has no comments and one space an indent."""

    def unpacking(found: re.Match[str]) -> str:
        module = f"unpack({found[1]!r})"
        return "; ".join(f"{each} = {module}.{each}" for each in found[2].split(", "))

    lines = source.splitlines()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    code = RUNTIME_IMPORT.sub(unpacking, "\n".join(lines))
    text = re.sub(r"^ +", lambda indent: indent[0][::4], code, flags=re.MULTILINE)
    return np.frombuffer(f"{text}\n".encode("ascii"), "i1")
