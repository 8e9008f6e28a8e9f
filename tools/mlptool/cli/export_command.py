"""mlptool export"""

from collections.abc import Callable
from typing import Any

import click

from mlptool.cli.options import PATH, json_option
from mlptool.cli.phrases import say_saturated, say_score
from mlptool.cli.terminal import Terminal
from mlptool.workflows.export import ALLOWED_DROP, AccuracyLost, ExportResult, export_file
from mlptool.workflows.shared.command_lines import build_words, command_line
from mlptool_export.cores import CORES
from mlptool_export.emit.folder import DEFAULT_FOLDER
from mlptool_export.emit.micropython import heap_bound
from mlptool_export.emit.targets import TARGETS
from mlptool_export.program.lessons import HEADER_BYTES
from mlptool_export.quantize.error_bound import bound_text
from mlptool_export.quantize.learning import USUAL_STATES
from mlptool_firmware.boards import MICROPYTHON
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.formats import FORMATS
from mlptool_trainer.model.task import Regression
from mlptool_trainer.wording import printable

MOST_OUTPUTS_SHOWN = 8  # of a regression: those with the largest errors


def _format_options(function: Callable[..., None]) -> Callable[..., None]:
    for form in reversed(FORMATS.values()):
        click.option(f"--{form.name}", is_flag=True, help=f"{form.bits}-bit weights.")(function)
    return function


@click.command("export")
@click.argument("model", metavar="[MODEL]", type=PATH, default=DEFAULT_MODEL)
@_format_options
@click.option("--target", type=click.Choice(list(TARGETS)), default="c", show_default=True, help="What to write.")
@click.option("--core", type=click.Choice(list(CORES)), help="Write the code of this core only.  [default: all]")
@click.option("--canvas", metavar="WxH", help="Add the preparation of a drawing of this size, such as 240x240.")
@click.option("--learn", is_flag=True, help="Let the board go on learning, one labelled sample at a time.")
@click.option(
    "--states",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"How many states an anomaly model can learn. Fewer take less RAM.  [default: {USUAL_STATES}]",
)
@click.option("--name", default="model", show_default=True, help="Starts every file name and identifier.")
@click.option("--data", type=PATH, help="Samples to check on, instead of the held-out ones.")
@click.option(
    "--allow-drop",
    type=click.FloatRange(min=0),
    default=ALLOWED_DROP,
    metavar="POINTS",
    help=f"The accuracy that fixed point may lose before the export fails.  [default: {ALLOWED_DROP:g}]",
)
@click.option("-o", "--output", type=PATH, default=DEFAULT_FOLDER, show_default=True, help="The folder.")
@json_option
def command(terminal: Terminal, **options: Any) -> None:
    """Write MODEL (default: model.npz) in fixed point, ready to compile or to copy to a board.

    The weights have 16 bits, unless the model was trained for fewer or you choose otherwise.

    \b
    Examples:
      mlptool export --q15
      mlptool export gestures.npz --q7 --name gestures -o src/net
      mlptool export --target arduino --canvas 240x240
    """
    chosen = [name for name in FORMATS if options.pop(name)]
    if len(chosen) > 1:
        raise click.UsageError(f"choose one of {' and '.join('--' + name for name in chosen)}")
    try:
        result = export_file(**options, format=chosen[0] if chosen else None)
    except AccuracyLost as refusal:
        show(terminal, refusal.result)
        raise
    show(terminal, result)
    terminal.say(f"Wrote {result.folder}")
    board = ["--board", MICROPYTHON] if result.target == MICROPYTHON else []
    terminal.suggest(command_line("flash", *board, *build_words(result.folder)))
    terminal.result(result)


def show(terminal: Terminal, result: ExportResult) -> None:
    fixed, task = result.fixed, result.fixed.task
    terminal.say(f"{fixed.title}, checked on {result.checked_on.description}")
    for note in result.checked_on.notes:
        terminal.say(note)
    facts = {"Agreement with float": task.format_score(result.agreement)}
    if result.float_accuracy is not None and result.fixed_accuracy is not None:
        in_float, in_fixed = map(task.format_score, (result.float_accuracy, result.fixed_accuracy))
        facts = {task.measure: f"{in_float} in float, {in_fixed} in fixed point"}
    elif result.errors:  # the agreement would be taken for the R squared that there is not
        say_score(terminal, task, None, result.errors, "samples")
        facts = {}
    inputs = f"{fixed.input_dtype.name}, {'raw values' if fixed.encoding.is_raw else 'scaled by encode'}"
    terminal.facts(facts | _errors(result) | {"Inputs": inputs} | _signal(result) | _memory(result) | _canvas(result))
    say_saturated(terminal, result.saturated)


def _errors(result: ExportResult) -> dict[str, str]:
    """Of the integers against the floats. The outputs of a regression each have their own units."""
    shown = {"": result.outputs}
    if isinstance(result.fixed.task, Regression) and len(result.outputs) > 1:
        worst = sorted(result.outputs, key=lambda output: -output.worst_error / output.span)[:MOST_OUTPUTS_SHOWN]
        shown = {f", {printable(each.name)}": [each] for each in worst} | shown
    facts = {}
    for name, outputs in shown.items():
        error, span = max(((each.worst_error, each.span) for each in outputs), key=lambda pair: pair[0] / pair[1])
        if name or len(shown) == 1:
            facts[f"Worst error{name}"] = f"{error:.3g} ({error / span:.3%} of the output span) from rounding"
        if bounds := [each.error_bound for each in outputs if each.error_bound is not None]:
            bound = bound_text(bounds, [each.span for each in outputs])
            facts[f"Proven bound{name}"] = f"{bound} for inputs in the model's range"
    return facts | ({"Proven bound": f"none, as {result.no_bound_because}"} if result.error_bound is None else {})


def _signal(result: ExportResult) -> dict[str, str]:
    fixed = result.fixed
    facts, stream, rate = {}, fixed.stream, fixed.model.sample_format.rate
    if fixed.model.front_end:
        facts["Features"] = fixed.model.front_end.description
    if stream:
        readings = f"{stream.step:,} readings" + (f" at {rate:,} Hz" if rate else "")
        facts["Stream"] = f"an answer every {readings}, from a state of up to {stream.state_bytes:,} B"
        if result.stream and result.target != MICROPYTHON:
            facts["Stream"] += f"; {_size(result.stream.ram_bytes, result.stream.ram_is_built)} with its stack"
    if fixed.learning:
        facts["Learning"] = (
            f"in a struct of {HEADER_BYTES + 2 * fixed.learning.value_count:,} B, which is yours to keep"
        )
    return facts


def _canvas(result: ExportResult) -> dict[str, str]:
    canvas = result.canvas
    if canvas is None:
        return {}
    cost = f"{canvas.flash_bytes:,} B more flash, and {canvas.ram_bytes:,} B of stack while it runs"
    if result.target == MICROPYTHON:
        cost = f"{canvas.heap_bytes:,} B more heap"
    return {"Canvas": f"{canvas.width}x{canvas.height}, in up to {cost}"}


def _memory(result: ExportResult) -> dict[str, str]:
    parameters = f"{result.parameter_bytes:,} B of parameters"
    if result.target == MICROPYTHON:
        return {"Flash": parameters, "RAM": f"up to {heap_bound(result.fixed):,} B of heap, and any compiled code"}
    (core, need), *others = result.cores.items()
    where = " (--core measures it)" if others else f" on {CORES[core].title}"
    whole = " for a whole window" if result.fixed.stream else ""
    return {
        "Flash": f"{parameters}, and {_size(result.flash_bytes, need.flash_is_built)} with code{where}",
        "RAM": f"{_size(result.ram_bytes, need.ram_is_built)} of stack{whole}",
    }


def _size(count: int, is_built: bool) -> str:
    return f"{count:,} B" if is_built else f"an estimated {count:,} B"
