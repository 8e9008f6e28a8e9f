"""The .bin and .lib files, which mlp_runtime.read takes apart: named sections, each a list of arrays.

A section starts with one block of text: the model's hash, the section's name, the number of blocks up to the next
section or 0 for the last, the sum of all items, and each array's type and length."""

import ast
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


def for_viper(source: str) -> str | None:
    """The same module, with each function that has annotations compiled by viper. None if it has no such function.

    Plain MicroPython ignores annotations, so one source serves both paths. In such a function, a `ptr16` gives signed
    numbers, a `ptr32` is read only where it holds no negative ones, and the module's whole numbers are constants."""
    module = ast.parse(source)
    functions = [
        each
        for each in module.body
        if isinstance(each, ast.FunctionDef) and any(argument.annotation for argument in each.args.args)
    ]
    constants = {
        ast.unparse(each.targets[0]): each.value
        for each in module.body
        if isinstance(each, ast.Assign) and isinstance(each.value, ast.Constant)
    }
    for function in functions:
        words = {each.arg for each in function.args.args if each.annotation and ast.unparse(each.annotation) == "ptr16"}
        _ViperLoads(constants, words).visit(function)
        function.decorator_list.append(ast.Name("micropython.viper"))
    return ast.unparse(module) if functions else None


class _ViperLoads(ast.NodeTransformer):
    """Viper would look a constant up as an object, and its pointers load without a sign."""

    def __init__(self, constants: Mapping[str, ast.expr], words: Collection[str]) -> None:
        self.constants, self.words = constants, words

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.constants.get(node.id, node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        is_word = isinstance(node.ctx, ast.Load) and ast.unparse(node.value) in self.words
        return ast.parse(f"({ast.unparse(node)} ^ 32768) - 32768", mode="eval").body if is_word else node
