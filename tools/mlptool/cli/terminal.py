"""How every command talks to the user: lines, tables, progress, the next step and --json."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table


class Terminal:
    """With --json, what is meant for people goes to stderr and stdout gets one object."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json = as_json
        self.console = Console(stderr=as_json, markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = 1000  # a pipe has no edge to wrap at

    def say(self, text: str = "", style: str | None = None) -> None:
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
        """Yields `update(share_done, remark)`. The bar shows only on a terminal, and goes when the work is done."""
        console = Console(stderr=True)
        remark = TextColumn("{task.fields[remark]}", markup=False)
        columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), remark
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task(title, total=1.0, remark="")
            yield lambda done, text: bar.update(task, completed=done, remark=text)

    def suggest(self, command: str) -> None:
        self.say(f"Next: {command}", style="cyan")

    def result(self, facts: Mapping[str, object]) -> None:
        if self.as_json:
            click.echo(json.dumps(facts, allow_nan=False))


json_option = click.option(
    "--json",
    "terminal",
    is_flag=True,
    callback=lambda _context, _option, as_json: Terminal(as_json),
    help="Print one JSON object on stdout, and nothing else there.",
)
