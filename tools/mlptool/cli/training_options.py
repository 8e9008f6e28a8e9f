"""The trainer's settings as command-line options, and their sections in `train --help`."""

import re
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any

import click

from mlptool_trainer.learning.settings import Settings, Several, Span

SECTIONS = {
    "Options that most people need": "output label window hidden epochs test add fit",
    "Answers for what it has never seen": "task normal reject false_alarms false_events",
    "Reading tables": "ignore keep recording sensors encoding decimal",
    "Reading signals and images": "background step sample_rate features frame bands level turn size plain",
    "What is held out for the score": "held_out group",
    "Size and speed on the board": "format fit_time sparsity distill",
    "Where training starts": "resume preset seed init",
    "The network": "activation output_activation alpha beta bias scaling shared_scale",
    "Doing better on new samples": "augment balance smoothing weight_decay l2 temperature",
    "When training stops": "target_error min_change validation patience",
    "The learning method": "method loss rate momentum beta2 batch_size shuffle",
    "The steps of RPROP": "step_start step_grow step_shrink step_min step_max",
}
OTHERS = "Other options"
NAME_COLUMN = 20  # characters; a longer option gets a line to itself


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


class TrainCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines = {option.name: line for option in self.get_params(ctx) if (line := option.get_help_record(ctx))}
        sections = {title: [lines.pop(name) for name in names.split()] for title, names in SECTIONS.items()}
        for title, options in {**sections, OTHERS: list(lines.values())}.items():
            with formatter.section(title):
                formatter.write_dl(options, col_max=NAME_COLUMN)
