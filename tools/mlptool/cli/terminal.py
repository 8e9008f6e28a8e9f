"""How every command talks to the user: lines, tables, progress, the next step and --json."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from mlptool.workflows.shared.results import Reporter, Result
from mlptool_trainer.wording import Detail


class Terminal(Reporter):
    """With --json, what is meant for people goes to stderr and stdout gets one object."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json, self.verbose = as_json, False
        self.console = Console(stderr=as_json, markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = 1000  # a pipe has no edge to wrap at

    def say(self, text: str = "", style: str | None = None) -> None:
        if self.verbose or not isinstance(text, Detail):
            self.console.print(text, style=style, soft_wrap=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
        """The first `text_columns` columns are set left, and the figures after them right."""
        table = Table(box=box.SIMPLE_HEAD if self.console.is_terminal else None, show_edge=False, pad_edge=False)
        for index, title in enumerate(header):
            table.add_column(title, justify="left" if index < text_columns else "right", overflow="fold")
        for row in rows:
            table.add_row(*map(str, row))
        self.console.print(table)

    def facts(self, facts: Mapping[str, str]) -> None:
        """One fact to a line, with the values lined up."""
        width = max(map(len, facts))
        for title, value in facts.items():
            self.say(f"  {title:{width}}  {value}")

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[float, str], None]]:
        """Yields `update(share_done, remark)`. The bar shows on a terminal, while the work lasts, unless --json."""
        console = Console(stderr=True)
        remark = TextColumn("{task.fields[remark]}", markup=False)
        columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), remark
        with Progress(
            *columns, console=console, transient=True, disable=self.as_json or not console.is_terminal
        ) as bar:
            task = bar.add_task(title, total=1.0, remark="")
            yield lambda done, text: bar.update(task, completed=done, remark=text)

    @contextmanager
    def live(self) -> Iterator[Callable[[str], None]]:
        """The line shows only on a terminal."""
        if not self.console.is_terminal:
            yield lambda line: None
            return
        with Live(console=self.console, transient=True, refresh_per_second=10) as live:
            yield lambda line: live.update(Text(line, no_wrap=True, overflow="ellipsis"))

    def suggest(self, command: str) -> None:
        self.say(f"Next: {command}", style="cyan")

    def result(self, result: Result) -> None:
        if self.as_json:
            sys.stdout.writelines(_json_pieces(result))
            sys.stdout.flush()


def _json_pieces(result: Result) -> Iterator[str]:
    """A list comes an item at a time, so that a million answers are never all in memory."""
    encode = json.JSONEncoder(allow_nan=False, default=_plain).encode
    for number, (key, value) in enumerate(result.to_json().items()):
        yield f"{', ' if number else '{'}{encode(key)}: "
        if isinstance(value, Sequence) and not isinstance(value, str):
            yield "["
            yield from (f"{', ' if index else ''}{encode(item)}" for index, item in enumerate(value))
            yield "]"
        else:
            yield encode(value)
    yield "}\n"


def _plain(value: Any) -> object:
    if isinstance(value, Path):
        return str(value)
    return (
        value.to_json()
        if isinstance(value, Result)
        else {each.name: getattr(value, each.name) for each in fields(value)}
    )
