"""Building an export into test firmware, and finding the builder and the uploader that a chip family names."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import cast

from mlptool.board.arduino_cli import require_core
from mlptool.board.build import Builder
from mlptool.board.flash_record import image_path
from mlptool.board.names import file_stem
from mlptool.board.upload import Uploader
from mlptool_export.emit.folder import Export
from mlptool_export.emit.ledger import FIRMWARE, locked_ledger
from mlptool_export.emit.serial_test import serial_test_files
from mlptool_export.toolchain.tools import Tool, compiler
from mlptool_firmware.boards import MICROPYTHON, Board


def build_firmware(export: Export, board: Board, say: Callable[[str], None]) -> Path:
    """Leaves the image in each of its formats, and a copy of the serial test program. Returns the first format."""
    if board.fqbn:
        require_core(board.fqbn)
        say(f"Building for {board.fqbn} with arduino-cli. The first time, that can take minutes.")
    images = builder_for(board).build(export, board)
    contents = {f"{FIRMWARE}{file_stem(board.name)}{suffix}": content for suffix, content in images.items()}
    with locked_ledger(export.folder) as ledger:
        for name, text in serial_test_files(export.fixed, export.name).items():
            file = f"{FIRMWARE}serial_test/{name}"
            if ledger.obstacle(FIRMWARE, file, text.encode()):
                say(f"Kept your own {export.folder / file}. The image is built from mlptool's.")
            else:
                contents[file] = text.encode()
        ledger.write(FIRMWARE, contents)
    image = image_path(export.folder, board.name).with_suffix(next(iter(images)))
    say(f"Built {image}: {len(images['.bin']):,} bytes of flash." if ".bin" in images else f"Built {image}.")
    return image


def builder_for(board: Board) -> Builder:
    return cast(Builder, import_module(f"mlptool.board.build.{board.chip.family.builder}"))


def uploader_for(board: Board | None) -> Uploader:
    """None is a board that runs MicroPython."""
    return cast(Uploader, import_module(f"mlptool.board.upload.{board.chip.family.uploader if board else MICROPYTHON}"))


def tools_for(board: Board | None) -> list[Tool]:
    """All that `flash` needs for that board."""
    building = [compiler(board.chip.core)] if board and not board.fqbn else []
    return [*building, *uploader_for(board).TOOLS]
