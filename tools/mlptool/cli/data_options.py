"""The options that say how training data is to be read."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from mlptool_trainer.data.options import LABEL_TASKS, TASKS, ReadOptions


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(","))


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,5})(?:\s*[xX\u00d7]\s*([1-9]\d{0,5}))?", text.strip())
    if not match:
        raise click.BadParameter("give width and height, such as 16x16")
    return int(match[2] or match[1]), int(match[1])


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name
    except LookupError as error:
        raise click.BadParameter(f"{name} is not a known encoding") from error


def _columns_option(name: str, text: str) -> Any:
    return click.option(name, metavar="COLUMN", multiple=True, callback=_names, help=text)


decimal_option = click.option(
    "--decimal",
    type=click.Choice(["point", "comma"]),
    callback=lambda _context, _option, name: {"point": ".", "comma": ","}.get(name),
    help="The decimal mark, if the numbers leave it open.",
)
_RATE = click.FloatRange(0, min_open=True)
_OPTIONS = (
    _columns_option("--label", "The column to predict: a name, a number from 1, first or last. Several: a,b."),
    _columns_option("--ignore", "Columns to leave out."),
    _columns_option("--keep", "Columns that are features, although they look like a row number or a time."),
    click.option("--recording", metavar="COLUMN", help="The column that says which recording a row belongs to."),
    click.option("--group", metavar="COLUMN", help="Hold out whole people, machines or days. It is never a feature."),
    click.option("--encoding", metavar="NAME", callback=_encoding, help="A code page other than 1252, such as cp1251."),
    decimal_option,
    click.option("--window", type=click.IntRange(1), default=1, metavar="N", help="Make each sample of N readings."),
    click.option("--step", type=click.IntRange(1), metavar="N", help="Rows between windows.  [default: window/4]"),
    click.option("--sample-rate", type=_RATE, metavar="HZ", help="Readings a second; others are resampled to it."),
    click.option("--sensors", metavar="NAMES", multiple=True, callback=_names, help="Which sensors' tables to join."),
    click.option("--size", metavar="WxH", callback=_size, help="Resize images, such as 16x16."),
    click.option("--plain", is_flag=True, help="Look for no ink in images, and for no events in recordings."),
)


def _add_option(text: str) -> Any:
    return click.option("--add", type=click.Path(path_type=Path), multiple=True, metavar="DATA", help=text)


_FOR_TRAINING = (
    click.option("--task", type=click.Choice(TASKS), help="What the labels hold, or anomaly: all is normal."),
    click.option(
        "--background",
        metavar="LABEL",
        multiple=True,
        callback=_names,
        help="The classes that are no event. Several: a,b.",
    ),
    _add_option("Also learn from all of this data, such as the folder that `draw` saves to."),
)
_FOR_IMPORTING = (
    click.option("--task", type=click.Choice(LABEL_TASKS), help="What the network's outputs mean."),
    _add_option("More samples like those of --data."),
)


def _with_options(own: Sequence[Any], function: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options and `own` to a command, which gets them as one argument, `read_options`."""

    @wraps(function)
    def gathering(*arguments: Any, **values: Any) -> None:
        names = values.keys() & {field.name for field in fields(ReadOptions)}
        options = ReadOptions(**{name: values.pop(name) for name in names})
        function(*arguments, read_options=options, **values)

    for option in reversed((*own, *_OPTIONS)):
        option(gathering)
    return gathering


data_options = partial(_with_options, _FOR_TRAINING)
import_data_options = partial(_with_options, _FOR_IMPORTING)
