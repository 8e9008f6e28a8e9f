"""Serving the page on which a user draws and a board answers."""

import threading
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from mlptool.board.flash_record import last_flash
from mlptool.link.connection import connect
from mlptool.pages.pad import Advice, Pad
from mlptool.pages.pad_server import listening
from mlptool.workflows.flash import flash
from mlptool.workflows.shared.command_lines import (
    build_words,
    command_line,
    flash_command,
    option_words,
    training_commands,
)
from mlptool.workflows.shared.files import current_export
from mlptool.workflows.shared.results import SILENT, PathName, Reporter
from mlptool_export.emit.folder import DEFAULT_FOLDER, Export
from mlptool_firmware.boards import BOARDS, DEFAULT_BOARD
from mlptool_trainer.errors import MlptoolError

DEFAULT_DRAWINGS = Path("drawings")


class DrawResult:
    """The page is served at `url` until `close` is called, or a `with` block ends."""

    def __init__(self, url: str, resources: ExitStack) -> None:
        self.url, self.close = url, resources.close

    def __enter__(self) -> "DrawResult":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def draw(
    build: PathName = DEFAULT_FOLDER,
    *,
    port: str | None = None,
    save_to: PathName = DEFAULT_DRAWINGS,
    listen: int | None = None,
    old_export: bool = False,
    reporter: Reporter = SILENT,
) -> DrawResult:
    """`mlptool draw`. It returns as soon as the page is being served, to this computer only."""
    export = current_export(build, old_export)
    options = {"port": port, "save_to": None if Path(save_to) == DEFAULT_DRAWINGS else save_to, "listen": listen}
    again = command_line("draw", *build_words(export.folder), *option_words(options))
    pad = Pad(export, partial(connect, port, export), Path(save_to), _advice(export, port, Path(save_to), again))
    record = last_flash(export.folder)
    if port is None and (record is None or record.port is None):
        # A virtual board costs nothing to flash, and so always holds the newest export.
        board = record.board if record and record.board in BOARDS else DEFAULT_BOARD
        reporter.say(f"Flashing {board} (emulated).")
        flash(build, board, old_export=old_export)
    with ExitStack() as resources:
        resources.enter_context(closing(pad.board))
        server = resources.enter_context(listening(pad, listen))
        pad.board.check()
        if pad.board.fault:
            raise MlptoolError(pad.board.fault)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        resources.callback(server.shutdown)
        return DrawResult(server.url, resources.pop_all())


def _advice(export: Export, port: str | None, drawings: Path, draw_again: str) -> Advice:
    commands, flashing = training_commands(export, drawings), flash_command(export, port)
    if not commands:
        return Advice(
            f"The data that this model learned from is not on record, or has moved. To learn from the saved drawings "
            f"too, train on that data again with --add {drawings}."
        )
    text = f"To train on the saved drawings too, end mlptool draw with Ctrl-C and run this in {Path.cwd()}."
    if port and not flashing:
        return Advice(f"{text} Then put the new export on the board, as you did before.", tuple(commands))
    return Advice(text, (*commands, *([flashing] if flashing else []), draw_again))
