"""The trainer's settings as command-line options."""

import re
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any

import click

from mlptool_trainer.learning.settings import Settings, Several, Span


def _sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if text.strip().lower() in ("", "0", "none"):
        return ()
    if not re.fullmatch(r"\s*\d{1,9}([\s,]+\d{1,9})*[\s,]*", text):
        raise click.BadParameter("give the neurons of each layer, such as 64,32")
    return tuple(map(int, re.findall(r"\d+", text)))


def _option(setting: Field[Any]) -> Any:
    name, allowed, default = setting.name.replace("_", "-"), setting.metadata["allowed"], setting.default
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    text = setting.metadata["help"] + (f"  [default: {'on' if shown is True else shown}]" if shown else "")
    if allowed is bool:
        return click.option(f"--{name}/--no-{name}", default=None, help=text)
    if allowed is tuple:
        return click.option(f"--{name}", metavar="N,N", callback=_sizes, help=text)
    if allowed is str:
        return click.option(f"--{name}", metavar="LABEL,...", help=text)
    if isinstance(allowed, Several):
        return click.option(f"--{name}", metavar=f"[{'|'.join(allowed.words)}],...", help=text)
    if isinstance(allowed, Span):
        return click.option(f"--{name}", type=allowed.kind, metavar="N" if allowed.kind is int else "X", help=text)
    return click.option(f"--{name}", type=click.Choice(allowed, case_sensitive=False), help=text)


def training_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds one option per setting. Those that the user leaves out arrive as None."""
    for setting in reversed(fields(Settings)):
        _option(setting)(function)
    return function
