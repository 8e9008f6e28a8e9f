"""From an export folder to a board that answers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mlptool.board.capacity import check_fit, runs_from_ram, weights_go_in_ram
from mlptool.board.firmware import build_firmware, tools_for, uploader_for
from mlptool.board.flash_record import remember
from mlptool.board.names import board_to_flash
from mlptool.board.upload import Upload
from mlptool.board.upload.micropython import path_in_words
from mlptool.link.connection import connect
from mlptool.workflows.shared.files import current_export
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool_export.cores.on_chip import WEIGHTS_IN_RAM
from mlptool_export.emit.folder import DEFAULT_FOLDER, Export
from mlptool_export.toolchain.tools import require
from mlptool_firmware.boards import ANY_ARDUINO, DEFAULT_BOARD, MICROPYTHON, Board
from mlptool_trainer.errors import MlptoolError, UsageError


@dataclass(frozen=True, kw_only=True)
class FlashResult(Result):
    board: str
    image: Path | None  # the ELF file; None for MicroPython
    port: str | None  # None if nothing was uploaded
    emulated: bool
    answers_as: str | None = python_only()  # the name in the board's greeting
    sample_length: int = python_only()


def flash(
    build: PathName = DEFAULT_FOLDER,
    board: str = DEFAULT_BOARD,
    port: str | None = None,
    upload: bool = True,
    *,
    drive: PathName | None = None,
    overwrite: bool = False,
    old_export: bool = False,
    reporter: Reporter = SILENT,
) -> FlashResult:
    """`mlptool flash`: builds the test firmware, writes it to the board and shakes hands."""
    row = None if board.lower() == MICROPYTHON else board_to_flash(board)
    board = row.name if row else MICROPYTHON
    if not upload and (port or drive):
        raise UsageError("--no-upload does not go with --port or --drive")
    if drive and not (row and (row.mbed_ids or row.uf2_id)):
        raise UsageError("--drive is for a Pico, a micro:bit or a Nucleo; name it with --board")
    if overwrite and row:
        raise UsageError("--overwrite is for --board micropython")
    export, emulated = current_export(build, old_export), bool(row and row.emulated)
    check_suits(export, row)

    image = None
    if row:
        image = build_firmware(export, row, reporter.say)
        if weights_go_in_ram(export.fixed, row):
            reporter.say(f"It keeps the weights in RAM, which is faster. In your own build, add {WEIGHTS_IN_RAM}.")
        if runs_from_ram(export.fixed, row):
            reporter.say("It runs the model's code and weights from RAM.")
        image = image.resolve()
    result = partial(FlashResult, board=board, image=image, emulated=emulated, sample_length=export.fixed.sample_length)
    if not upload:
        return result(port=None, answers_as=None)

    for tool in tools_for(row):
        require(tool)
    job = Upload(export, board, port, None if drive is None else Path(drive), overwrite, reporter.say)
    port = uploader_for(row).write(job)
    remember(export.folder, board, port)
    with connect(port, export) as link:
        if board == MICROPYTHON:
            reporter.say(path_in_words(link.board_name))
        return result(port=link.port, answers_as=link.board_name)


def check_suits(export: Export, board: Board | None) -> None:
    """None is a board that runs MicroPython."""
    if board is None and export.c_folder:
        raise MlptoolError(f"{export.folder} holds C. Run `mlptool export --target micropython` first.")
    if board and not export.c_folder:
        raise MlptoolError(
            f"{export.folder} holds MicroPython. Use `--board micropython`, or export with `--target c`."
        )
    if board and board.chip is not ANY_ARDUINO.chip:
        check_fit(export, board)
