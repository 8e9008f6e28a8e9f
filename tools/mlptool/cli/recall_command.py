"""mlptool recall"""

import json
import math
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.cells import cell_len, set_cell_size

from mlptool.cli.options import PATH, baud_option, build_option, json_option, old_export_option, seconds_option
from mlptool.cli.phrases import say_saturated
from mlptool.cli.terminal import Terminal
from mlptool.pages.pictures import picture_shape, shades
from mlptool.workflows.recall import Entry, RecalledFile, recall
from mlptool_export.program.dense import INT16_MAX
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.images.pixels import resize
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted, printable

MOST_CLASSES_SHOWN = 16
MOST_COLUMNS = 32  # of a picture
BAR_WIDTH = 20
FLOAT_DIGITS = 15
SATURATED = "  (saturated)"


@click.command()
@click.argument("files", nargs=-1, type=PATH)
@click.option("--model", type=PATH, help="The model, on the host.  [default: model.npz]")
@click.option("--port", help="Ask the board on this device or pyserial URL.")
@click.option("--on-board", is_flag=True, help="Ask the board that was last flashed.")
@click.option("--listen", metavar="PORT", help="Answer, on the host, the readings that a sketch prints on this port.")
@click.option("--windows", is_flag=True, help="Show every window's answer, also if the model has a background class.")
@seconds_option
@baud_option
@build_option
@old_export_option
@json_option
def command(
    files: tuple[Path, ...],
    listen: str | None,
    windows: bool,
    seconds: float | None,
    baud: int,
    terminal: Terminal,
    **options: Any,
) -> None:
    """Classify images, sound files, or the rows of tables. They need no labels.

    The host computes the same integers as a board. A drawing or a photo is first brought to look like the
    training images, and what the network saw is shown. Of a long signal, the events are shown as a board reports them;
    and each window's answer too, unless the model has a background class.

    \b
    Examples:
      mlptool recall seven.png
      mlptool recall yes.wav
      mlptool recall *.bmp --on-board
      mlptool recall readings.csv --port /dev/ttyACM0
      mlptool recall --listen /dev/ttyACM0
    """
    if listen and (files or options["port"] or options["on_board"]):
        raise click.UsageError("--listen takes the place of files, and of --port and --on-board")
    if listen:
        _listen(terminal, listen, options["model"], seconds, baud, options["build"], windows)
        return
    if not files or seconds:
        raise click.UsageError("name the files to recall, or a port with --listen")
    result = recall(*files, **options, reporter=terminal)
    for file in result.files:
        if file.is_blank:
            terminal.say(f"{file.path}: the image is blank", style="bold")
        elif len(file.x) == 1:
            _show_one(terminal, file)
        else:
            events = f" {counted(len(file.events), 'event')}" if file.is_stream else ""
            terminal.say(f"{file.path}:{events}", style="bold")
            for event in file.events if file.is_stream else ():
                terminal.say(_event_line(event))
            if not terminal.as_json and (windows or not _is_mostly_quiet(file.fixed)):
                terminal.say(_heading(file.fixed), style="bold")
                _show_rows(file)
                click.echo()
    say_saturated(terminal, result.saturated)
    if result.rounded:
        rounded = counted(result.rounded, "sample")
        terminal.say(f"The model takes whole numbers, so the fractions in {rounded} were rounded.", style="yellow")
    terminal.result(result)
    if any(file.is_blank for file in result.files):
        raise SystemExit(1)


def _listen(
    terminal: Terminal, port: str, model: Path | None, seconds: float | None, baud: int, build: Path, windows: bool
) -> None:
    """A stream has no end, so --json prints an object for each answer, on a line of its own."""
    from mlptool.workflows.listen import answers_heard  # files need no serial code, and start faster without

    with suppress(KeyboardInterrupt):
        for number, heard in enumerate(answers_heard(port, model, seconds, baud, build, terminal)):
            if terminal.as_json:
                click.echo("\n".join(json.dumps(entry | {"file": port}) for entry in heard.entries()))
            elif _is_mostly_quiet(heard.windows.fixed) and not windows:
                if number == 0:
                    terminal.say("Listening for events. Add --windows to see every answer.", style="bold")
                for event in heard.events.values():
                    terminal.say(_event_line(event))
            else:
                if number == 0:
                    terminal.say(_heading(heard.windows.fixed), style="bold")
                _show_rows(heard.windows)
                for event in heard.events.values():
                    terminal.say(f"Event: {_event_line(event)}", style="bold")


def _is_mostly_quiet(fixed: FixedModel) -> bool:
    """A model with a background class mostly answers with that, so only its events are of interest."""
    rule, form = fixed.model.event_rule, fixed.model.sample_format
    return bool(fixed.detector and rule and (form.background or (form.is_sound and fixed.layers and rule.background)))


def _event_line(event: Entry) -> str:
    place = f"row {event['row']:7}" if "row" in event else f"{event['seconds']:9.2f} s"
    return f"{place}  {printable(str(event['label']))}"


def _digits(fixed: FixedModel) -> list[int]:
    """For each output, enough significant digits to tell any two of its scores apart."""
    steps = np.abs(fixed.score_offset) / np.maximum(np.abs(fixed.score_scale), np.finfo(np.float32).tiny) + INT16_MAX
    whole_part = np.abs(fixed.score_offset) + INT16_MAX * np.abs(fixed.score_scale)  # so that it needs no exponent
    return [min(math.ceil(math.log10(count)), FLOAT_DIGITS) for count in np.maximum(steps, whole_part)]


def _show_one(terminal: Terminal, file: RecalledFile) -> None:
    fixed, answers = file.fixed, file.answers(slice(1))
    names, values = [printable(name) for name in fixed.model.output_names], answers.values[0]
    time = "" if answers.microseconds is None else f" in {answers.microseconds[0]:,} us"
    if not isinstance(fixed.task, Classification):
        amounts = (f"{name} = {value:.{n}g}" for name, value, n in zip(names, values, _digits(fixed), strict=True))
        terminal.say(f"{file.path}: {', '.join(amounts)}{time}", style="bold")
        return
    terminal.say(f"{file.path}: {names[answers.scores.argmax()]} ({values.max():.1%}){time}", style="bold")
    if terminal.as_json:
        return
    ramp = " ░▒▓█" if terminal.console.encoding.startswith("utf") else " .+*#"
    shown = sorted(np.argsort(values)[::-1][:MOST_CLASSES_SHOWN])
    width = max(cell_len(names[index]) for index in shown)
    shares = [(set_cell_size(names[index], width), values[index]) for index in shown]
    bars = [f"{name} {share:6.1%} {ramp[-1] * round(BAR_WIDTH * share)}" for name, share in shares]
    picture = _picture(fixed, file.x[0], ramp)
    for left, right in zip_longest(picture, bars):
        left = left or " " * len(picture[0]) if picture else ""
        terminal.say(f"{left}  {right or ''}".rstrip())
    terminal.say()


def _picture(fixed: FixedModel, features: Array, ramp: str) -> list[str]:
    """A character is twice as tall as it is wide, so a pixel takes two, or else half a line."""
    shape = picture_shape(fixed.model)
    if shape is None:
        return []
    columns = min(2 * shape[1], MOST_COLUMNS) if shape[1] <= MOST_COLUMNS // 2 else min(shape[1], MOST_COLUMNS)
    rows = min(max(round(shape[0] * columns / shape[1] / 2), 1), MOST_COLUMNS)
    grey = resize(shades(fixed.model, features).reshape(shape), (rows, columns))
    lines = ["".join(ramp[level] for level in row) for row in np.rint(grey / 255 * (len(ramp) - 1)).astype(int)]
    edge = f"+{'-' * columns}+"
    return [edge, *(f"|{line}|" for line in lines), edge]


def _heading(fixed: FixedModel) -> str:
    names = "  ".join(f"{printable(name):>12}" for name in fixed.model.output_names)
    place = "second" if fixed.model.sample_format.is_sound else "row"
    return f"{place:>7}  {'  sure  label' if isinstance(fixed.task, Classification) else names}"


def _show_rows(file: RecalledFile) -> None:
    """Plain lines, since a table of many thousand rows would take long to lay out."""
    names, digits = [printable(name) for name in file.fixed.model.output_names], _digits(file.fixed)
    has_classes = isinstance(file.fixed.task, Classification)
    amounts = "  ".join(f"{{:12.{count}g}}" for count in digits)
    for block in file.blocks():
        answers = file.answers(block)
        assert answers.rows is not None  # only a picture has none, and it is one sample
        if has_classes:
            surest = zip(answers.values.max(axis=1).tolist(), answers.scores.argmax(axis=1).tolist(), strict=True)
            texts = [f"{share:6.1%}  {names[best]}" for share, best in surest]
        else:
            texts = [amounts.format(*values) for values in answers.values.tolist()]
        seconds = file.seconds(answers.rows)
        places = answers.rows.tolist() if seconds is None else [f"{second:7.2f}" for second in seconds]
        lines = zip(places, texts, answers.saturated.tolist(), strict=True)
        click.echo("".join(f"{row:7}  {text}{SATURATED * cut}\n" for row, text, cut in lines), nl=False)
