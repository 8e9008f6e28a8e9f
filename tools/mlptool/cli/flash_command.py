"""mlptool flash"""

from pathlib import Path
from typing import Any

import click

from mlptool.cli.options import PATH, board_option, build_option, json_option, old_export_option
from mlptool.cli.terminal import Terminal
from mlptool.workflows.flash import FlashResult, flash
from mlptool.workflows.shared.command_lines import build_words, command_line
from mlptool_firmware.boards import BOARDS, MICROPYTHON

LONG_SAMPLE = 4000  # numbers, which take over a second on a serial line


@click.command()
@board_option(
    "One of those that `mlptool boards` lists, or VENDOR:ARCH:NAME for any board of arduino-cli.", MICROPYTHON
)
@click.option("--port", help="The board's serial port.  [default: the only one with the board's USB id]")
@click.option("--drive", type=PATH, help="The USB drive of a Pico, micro:bit or Nucleo.")
@click.option("--no-upload", is_flag=True, help="Only build.")
@click.option("--overwrite", is_flag=True, help="On MicroPython, replace files that mlptool did not write.")
@build_option
@old_export_option
@json_option
def command(build: Path, no_upload: bool, terminal: Terminal, **options: Any) -> None:
    """Build the exported model into test firmware, write it to a board, and check that the board answers.

    It writes only to a device that identifies itself as that board, or that you name.

    \b
    Examples:
      mlptool flash
      mlptool flash --board pico
      mlptool flash --board uno
      mlptool flash --board nano --port /dev/ttyUSB0
      mlptool flash --board esp32-s3
      mlptool flash --board arduino:samd:mkrzero
      mlptool flash --board microbit-v2 --no-upload
      mlptool flash --board micropython
    """
    result = flash(build, upload=not no_upload, **options, reporter=terminal)
    show(terminal, result)
    test = ["test", "--limit", "30"] if result.sample_length > LONG_SAMPLE else ["test"]
    following = ["flash", "--board", result.board] if no_upload else test
    terminal.suggest(command_line(*following, *build_words(build)))
    terminal.result(result)


def show(terminal: Terminal, result: FlashResult) -> None:
    if result.port is None:
        terminal.say("Nothing was written to a board.")
    else:
        where = f"an emulated {BOARDS[result.board].chip.processor}" if result.emulated else f"on {result.port}"
        terminal.say(f"{result.answers_as}, {where}, answers and holds this model.", style="bold")
