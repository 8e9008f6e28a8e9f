"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mlptool.cli.terminal import Terminal
from mlptool_firmware.boards import BAUD, BOARDS, DEFAULT_BOARD

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)

json_option = click.option(
    "--json",
    "terminal",
    is_flag=True,
    callback=lambda _context, _option, as_json: Terminal(as_json),
    help="Print one JSON object on stdout, and nothing else there.",
)
build_option = click.option("--build", type=PATH, default="build", show_default=True, help="The export folder.")
baud_option = click.option(
    "--baud", type=click.IntRange(1), default=BAUD, show_default=True, help="The speed at which the sketch prints."
)
seconds_option = click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), help="Stop after so long.  [default: at Ctrl-C]"
)
old_export_option = click.option(
    "--old-export", is_flag=True, help="Use the export even if its model has been trained again since."
)


def verbose_option(text: str) -> Callable[..., Any]:
    return click.option("-v", "--verbose", is_flag=True, help=text)


def board_option(text: str, *other_names: str) -> Callable[..., Any]:
    """It takes any text, since arduino-cli's names cannot be listed. The shell completes those that can."""
    return click.option(
        "--board",
        default=DEFAULT_BOARD,
        show_default=True,
        metavar="NAME",
        shell_complete=lambda _context, _option, typed: [
            name for name in (*BOARDS, *other_names) if name.startswith(typed)
        ],
        help=text,
    )
