"""mlptool test"""

from typing import Any

import click

from mlptool.cli.options import PATH, build_option, json_option, old_export_option
from mlptool.cli.phrases import say_alarms, say_classes, say_saturated, say_score
from mlptool.cli.terminal import Terminal
from mlptool.workflows.test import BoardTestResult, test
from mlptool_firmware.boards import BAUD
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted


@click.command()
@click.argument("data", required=False, type=PATH)
@click.option("--teach", type=PATH, metavar="DATA", help="Let the board learn these samples first; see export --learn.")
@click.option("--port", help="A device or any pyserial URL.  [default: the board last flashed]")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Send only N samples, spread over the data.")
@click.option("--baud", type=click.IntRange(min=2400), default=BAUD, show_default=True, help="For your own firmware.")
@build_option
@old_export_option
@json_option
def command(terminal: Terminal, **options: Any) -> None:
    """Send samples to the board, score its answers, and compare its integers with the host's.

    DATA is read as `train` reads it. Without it, the samples that training was scored on are sent, or else random ones.
    The exit status is 1 if any reply or event differs from the host's. Ctrl-C prints the results so far.

    \b
    Examples:
      mlptool test
      mlptool test mnist --limit 500
      mlptool test new-speaker --teach three-of-each
      mlptool test --port /dev/ttyUSB0
    """
    result = test(**options, reporter=terminal)
    show(terminal, result)
    terminal.result(result)
    if result.failure:
        raise MlptoolError(result.failure)
    terminal.suggest("mlptool draw" if result.fixed.model.sample_format.image_shape else "mlptool report")


def show(terminal: Terminal, result: BoardTestResult) -> None:
    if not result.complete:
        terminal.say(f"Results for the first {result.samples:,} samples:")
    say_classes(terminal, result.labels, result.confusion, result.recall)
    rows = zip(result.labels, result.confusion, strict=True)
    scored = sum(sum(counts) for label, counts in rows if label in result.recall) or result.samples
    samples = f"{scored:,} {'training samples' if result.on_training_samples else 'samples'}"
    say_score(terminal, result.fixed.task, result.accuracy, result.errors, samples)
    if result.alarms:
        say_alarms(terminal, result.fixed.model.output_names[-1], result.alarms)
    say_saturated(terminal, result.saturated)
    source = "modelled cycles of the emulated core" if result.emulated else "the board's timer"
    times = f"{result.mean_microseconds:,.0f} us on average, {result.max_microseconds:,} us for the slowest sample"
    terminal.say(f"Time per inference: {times} ({source}).")
    if result.lesson_microseconds is not None:
        terminal.say(f"Time per lesson: {result.lesson_microseconds:,.0f} us, over {result.lessons:,} lessons.")
    if result.retries:
        restarts = f"{result.restarts:,} of them restarts of the board"
        terminal.say(f"The link recovered from {result.retries:,} faults, {restarts}.")
    if events := result.events:
        heard = f"In a stream of {events.readings:,} readings, the board reported {counted(events.on_board, 'event')}"
        agreement = "as the host does" if events.same else f"which are not the host's {events.on_host:,}"
        longest = f"The longest call for {counted(events.block, 'reading')} took {events.longest_microseconds:,} us."
        terminal.say(f"{heard}, {agreement}. {longest}", "green" if events.same else "red")
    verdict = f"{result.mismatches:,} of {result.samples:,} replies differ from the host's integers."
    terminal.say(verdict, "red" if result.mismatches else "green")
