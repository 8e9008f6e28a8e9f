"""The `mlptool` command: finds the subcommand, and turns failures into one line and an exit status."""

import io
import sys
from contextlib import nullcontext
from importlib import import_module

import click

from mlptool import __version__
from mlptool_trainer.errors import STOPPED, MlptoolError, UsageError

# Each lives in mlptool.cli.<name>_command as `command`, and is imported only when it is used.
COMMANDS = {
    "demo": "Train, export, flash and test in one go, on an emulated board.",
    "record": "Save the readings that a board prints, as data to train on.",
    "train": "Train a network on your data, or on the bundled digits.",
    "import": "Take a network from TensorFlow Lite, Keras, ONNX or OpenCV.",
    "evaluate": "Score the integer model on the desktop, or compare two models.",
    "export": "Write the model as fixed-point C, an Arduino library or MicroPython.",
    "flash": "Build the test firmware and put it on a board.",
    "test": "Score the board over its serial port and compare its integers with the host's.",
    "recall": "Classify single files, on the host or on the board.",
    "draw": "Draw digits in a browser and see the board's answers.",
    "bench": "Show the model's cycles, flash and RAM on a board, without the board.",
    "report": "Write an HTML report on the model.",
    "boards": "List the boards, what is plugged in and which tools are missing.",
}
OUT_OF_MEMORY = "out of memory; close other programs, or use less data or a smaller network"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"mlptool.cli.{cmd_name}_command").command
        command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            with ctx.obj or nullcontext():  # the Ctrl-C handler of __main__.py
                return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(STOPPED)
        except MemoryError as error:
            raise click.ClickException(OUT_OF_MEMORY) from error
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except MlptoolError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click leaves quietly
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(cause) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="mlptool")
def main() -> None:
    """Get a small neural network onto a microcontroller.

    \b
    Each step finds the output of the step before it:
      mlptool train
      mlptool export --q15
      mlptool flash --board uno
      mlptool test
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a label in any script must not break a legacy console
