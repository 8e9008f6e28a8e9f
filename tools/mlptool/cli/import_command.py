"""mlptool import"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mlptool.cli.data_options import import_data_options
from mlptool.cli.options import FILE, PATH, json_option
from mlptool.cli.phrases import describe, export_command, say_score
from mlptool.cli.terminal import Terminal
from mlptool.workflows.import_ import import_file
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.importing.ranges import InputRange
from mlptool_trainer.model.file import DEFAULT_MODEL

Command = Callable[..., None]


def _pairs(_context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[list[float]] | None:
    """The option may be repeated, or list its pairs one after another."""
    pairs = []
    for text in texts:
        try:
            values = [float(word) for word in re.split(r"[\s,;:]+", text.strip())]
        except ValueError:
            values = [math.nan]
        if len(values) % 2 or not math.isfinite(sum(values)):
            raise click.BadParameter(f"give two numbers as {option.metavar}, such as 0,255, or two for each column")
        pairs += [values[start : start + 2] for start in range(0, len(values), 2)]
    return pairs or None


def _ranges(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> InputRange | None:
    pairs = _pairs(context, option, texts)
    return None if pairs is None else ([low for low, _ in pairs], [high for _, high in pairs])


def _pairs_option(
    name: str, metavar: str, text: str, callback: Callable[..., Any] = _pairs
) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, multiple=True, callback=callback, help=text)


def _labels(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int] | list[str] | None:
    if text is None:
        return None
    names = [name.strip() for name in text.split(",")]
    return [int(name) for name in names] if all(name.removeprefix("-").isdecimal() for name in names) else names


@click.command()
@click.argument("file", type=PATH)
@click.option("-o", "--output", type=FILE, default=DEFAULT_MODEL, show_default=True, help="The model file to write.")
@click.option("--data", type=PATH, metavar="DATA", help="Samples, for the ranges and a score.")
@_pairs_option("--input-range", "LOW,HIGH", "The range of the raw features: once, or for each column.", _ranges)
@click.option("--whole-inputs", is_flag=True, help="The features are whole numbers, such as pixels.")
@_pairs_option("--normalize", "MEAN,DIVISOR", "It was trained on (x - MEAN) / DIVISOR: once, or for each column.")
@_pairs_option("--normalize-outputs", "MEAN,DIVISOR", "The same for the targets of a regression.")
@click.option("--labels", metavar="A,B,...", callback=_labels, help="The classes' names, in the order of the outputs.")
@click.option("--accept-score", is_flag=True, help="Import it even if it does not seem to fit --data.")
@import_data_options
@json_option
def command(file: Path, read_options: ReadOptions, terminal: Terminal, **options: Any) -> None:
    """Make a model file of a dense network from TensorFlow Lite (also as a C array), Keras, ONNX or OpenCV.

    Fixed point needs the range of the inputs. It comes from --input-range, from --data, or from the file's own
    input scale or scaler.

    \b
    Examples:
      mlptool import model_int8.tflite
      mlptool import wine.onnx --data wine.csv
      mlptool import sine_model.h --input-range 0,6.3
      mlptool import digits.keras --data mnist --normalize 0,255
      mlptool import two_sensors.h5 --data log --window 50 --normalize=-4,8 --normalize=0,500
    """
    result = import_file(file, **options, **vars(read_options), reporter=terminal)
    model, scored = result.imported, result.scored
    for note in (f"Imported a {describe(model)} from {file}.", *result.notes):
        terminal.say(note)
    if scored and (result.accuracy is not None or result.errors):
        samples = f"{len(scored.x):,} {'given' if scored.notes else 'test'} samples"
        say_score(terminal, model.task, result.accuracy, result.errors, samples)
        for note in scored.notes:
            terminal.say(note)
    terminal.say(f"Saved {result.model}.")
    terminal.suggest(export_command(model, result.model))
    terminal.result(result)
