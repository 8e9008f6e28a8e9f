"""mlptool evaluate"""

from collections.abc import Sequence
from typing import Any

import click

from mlptool.cli.options import PATH, json_option, verbose_option
from mlptool.cli.phrases import say_alarms, say_classes, say_events, say_score, say_some
from mlptool.cli.terminal import Terminal
from mlptool.workflows.evaluate import EvaluateResult, Evaluation, evaluate
from mlptool.workflows.shared.events import Event, EventScore
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.formats import FORMATS
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted, printable


@click.command()
@click.argument("data", required=False, type=PATH)
@click.option("--model", type=PATH, multiple=True, metavar="FILE", help="Several are compared.  [default: model.npz]")
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: as exported to build, or trained]")
@click.option("--min-accuracy", type=float, metavar="SHARE", help="Exit with 1 below this share, such as 0.95.")
@verbose_option("List every misread sample and event.")
@json_option
def command(terminal: Terminal, verbose: bool, **options: Any) -> None:
    """Score the integers that a board would compute, with no export and no board.

    DATA is read as `train` reads it. Without it, the held-out samples are scored. Samples that a model has learned are
    left out. Continuous recordings are also played as a stream, for the missed and the false events.

    \b
    Examples:
      mlptool evaluate
      mlptool evaluate new-speaker --min-accuracy 0.95
      mlptool evaluate --model old.npz --model new.npz
    """
    terminal.verbose = verbose
    result = evaluate(**options, reporter=terminal)
    if result.others:
        _show_comparison(terminal, result)
    else:
        _show(terminal, result)
    terminal.result(result)
    if result.failure:
        raise MlptoolError(result.failure)


def _show(terminal: Terminal, result: Evaluation) -> None:
    say_classes(terminal, result.labels, result.confusion, result.recall)
    mistakes = [f"{each}: {printable(each.label)} taken for {printable(each.answer)}" for each in result.wrong]
    say_some(terminal, "Misread, the surest first", mistakes)
    if result.events:
        _show_events(terminal, result.events)
    _show_scores(terminal, result)


def _show_events(terminal: Terminal, score: EventScore) -> None:
    kinds: dict[str, Sequence[Event]] = {"Missed": score.missed, "Wrong": score.wrong, "False": score.false}
    for kind, events in kinds.items():
        say_some(terminal, f"{kind} events", [f"{each}: {printable(each.label)}" for each in events])


def _show_scores(terminal: Terminal, result: Evaluation) -> None:
    samples = f"{result.scored_on.description}, with {result.model} in {result.format.upper()}"
    scored = sum(sum(row) for label, row in zip(result.labels, result.confusion, strict=True) if label in result.recall)
    samples = f"{scored:,} of the {samples}" if 0 < scored < result.samples else samples
    say_score(terminal, result.fixed.task, result.accuracy, result.errors, samples, result.recall)
    if result.alarms:
        say_alarms(terminal, result.fixed.model.output_names[-1], result.alarms)
    if result.events:
        say_events(terminal, [result.events], "the recordings")


def _show_comparison(terminal: Terminal, result: EvaluateResult) -> None:
    everyone = [result, *result.others]
    if labels := dict.fromkeys(label for each in everyone for label in each.recall):
        rows = (
            [printable(label), *(f"{each.recall[label]:.1%}" if label in each.recall else "" for each in everyone)]
            for label in labels
        )
        terminal.table(["recall", *(str(each.model) for each in everyone)], rows)
    for each in everyone:
        _show_scores(terminal, each)
    for other in result.differences:
        counts = ""
        if isinstance(result.fixed.task, Classification):
            title, unit = ("Fewer mistakes with", "file") if other.by_file else ("Right only with", "sample")
            say_some(terminal, f"{title} {result.model}", list(map(str, other.lost)))
            say_some(terminal, f"{title} {other.model}", list(map(str, other.gained)))
            counts = f"{other.model} gains {counted(len(other.gained), unit)} and loses {len(other.lost):,}. "
        verdict = f"{other.better} is better, by more than chance." if other.better else "The difference may be chance."
        terminal.say(counts + verdict, "bold")
