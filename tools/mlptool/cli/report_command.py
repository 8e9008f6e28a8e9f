"""mlptool report"""

from typing import Any

import click

from mlptool.cli.options import FILE, PATH, json_option
from mlptool.cli.terminal import Terminal
from mlptool.workflows.report import DEFAULT_REPORT, report
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.formats import FORMATS


@click.command()
@click.argument("model", metavar="[MODEL]", type=PATH, default=DEFAULT_MODEL)
@click.option("--data", type=PATH, help="Score on this.  [default: the held-out samples]")
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: as exported, or trained]")
@click.option("--build", type=PATH, help="The export folder.  [default: build, if it is this model's]")
@click.option("-o", "--output", type=FILE, default=DEFAULT_REPORT, show_default=True, help="The file to write.")
@json_option
def command(terminal: Terminal, **options: Any) -> None:
    """Write one HTML file about a model: its training, its mistakes, its integers and the boards that it fits.

    \b
    Examples:
      mlptool report
      mlptool report wine.npz --data new.csv --format q7 -o wine.html
    """
    result = report(**options, reporter=terminal)
    terminal.say(f"Wrote {result.report}. Open {result.report.resolve().as_uri()} in a browser.")
    terminal.result(result)
