"""Firmware for any Arduino board: the export as a library, and its test sketch, built by the user's arduino-cli."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mlptool.board import arduino_cli
from mlptool.board.capacity import firmware_listens, weights_go_in_ram
from mlptool.board.names import file_stem
from mlptool_export.cores.on_chip import WEIGHTS_IN_RAM
from mlptool_export.emit.arduino import for_any_assembler_flags
from mlptool_export.emit.folder import Export
from mlptool_export.emit.ledger import PRIVATE
from mlptool_export.emit.serial_test import fill, serial_test_files
from mlptool_firmware import ROOT
from mlptool_firmware.boards import Board
from mlptool_trainer.errors import MlptoolError

SKETCH = "SerialTest"
IMAGE_SUFFIXES = (".elf", ".bin", ".hex", ".uf2")  # which of them a build leaves depends on the core


@dataclass(frozen=True)
class SketchFolders:
    sketch: Path
    library: Path
    output: Path  # kept, so that the core is compiled only once


def folders_for(export: Export, board: Board) -> SketchFolders:
    home = export.folder.resolve() / PRIVATE / "arduino" / file_stem(board.name)
    return SketchFolders(home / SKETCH, home / "libraries" / export.name, home / "output")


def build(export: Export, board: Board) -> dict[str, bytes]:
    assert board.fqbn, "a board of this family must have an FQBN"
    folders = folders_for(export, board)
    _write_afresh(folders.library, _library(export, board))
    _write_afresh(folders.sketch, _sketch(export, board))
    images = {suffix: folders.output / f"{SKETCH}.ino{suffix}" for suffix in IMAGE_SUFFIXES}
    for path in images.values():
        path.unlink(missing_ok=True)
    arduino_cli.compile_sketch(board.fqbn, folders.sketch, folders.library, folders.output)
    if not any(path.exists() for path in images.values()):
        raise MlptoolError(f"arduino-cli left no image in {folders.output}.")
    return {suffix: path.read_bytes() for suffix, path in images.items() if path.exists()}


def _library(export: Export, board: Board) -> dict[str, bytes]:
    """No option adds a compiler flag on every core, so the copies of the sources begin with the macro."""
    macro = f"#define {WEIGHTS_IN_RAM.removeprefix('-D')}\n#line 1\n" if weights_go_in_ram(export.fixed, board) else ""
    files = {}
    for path in export.files():
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".S":
            text = for_any_assembler_flags(path.name, text)
        files[f"src/{path.name}"] = (macro + text if path.suffix in (".c", ".S") else text).encode()
    properties = fill(ROOT / "arduino" / "library.properties", name=export.name, shape=export.fixed.model.shape_text)
    return files | {"library.properties": properties.encode()}


def _sketch(export: Export, board: Board) -> dict[str, bytes]:
    sketch = fill(ROOT / "arduino" / f"{SKETCH}.ino", name=export.name, board=board.name)
    files = serial_test_files(export.fixed, export.name, firmware_listens(export.fixed, board)) | {
        f"{SKETCH}.ino": sketch
    }
    return {name: text.encode() for name, text in files.items()}


def _write_afresh(folder: Path, files: dict[str, bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
