"""What several commands say in the same words."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mlptool.cli.terminal import Terminal
from mlptool.workflows.shared.command_lines import command_line
from mlptool.workflows.shared.scoring import AlarmShares, OutputError, hides_small_classes
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Task
from mlptool_trainer.wording import counted, printable

if TYPE_CHECKING:
    from mlptool.workflows.shared.events import EventScore


WIDEST_MATRIX = 30  # labels; beyond it, each label's commonest mistake is shown instead
MOST_LISTED = 10

NEAR_THRESHOLDS = 1.5  # only those so near the chosen one are shown without --verbose


def describe(model: Model) -> str:
    if not model.layers:
        return f"model of what is normal, with {counted(model.sizes[0], 'input')},"
    if model.time_delay:
        return f"{model.shape_text} time-delay network"
    names = dict.fromkeys(layer.activation.name for layer in model.layers[:-1] or model.layers)
    return f"{model.shape_text} network ({', '.join(names)})"


def say_score(
    terminal: Terminal,
    task: Task,
    score: float | None,
    errors: Sequence[OutputError],
    samples: str,
    recall: Mapping[str, float] | None = None,
) -> None:
    if score is not None and recall and hides_small_classes(score, recall):
        mean = statistics.fmean(recall.values())
        terminal.say(f"Mean recall {mean:.2%} over uneven classes. {task.describe_score(score)} on {samples}.", "bold")
    elif score is not None:
        terminal.say(f"{task.describe_score(score)} on {samples}.", style="bold")
    elif errors:
        terminal.say(f"There is no R squared, since the target never varies in the {samples}.", style="bold")
    for error in errors:
        own_score = f"; {task.describe_score(error.r_squared)}" if errors[1:] and error.r_squared is not None else ""
        name = printable(error.name)
        terminal.say(f"Error of {name}: {error.rms:.4g} typically (rms), {error.worst:.4g} at worst{own_score}.")


def say_classes(terminal: Terminal, labels: list[str], confusion: list[list[int]], recall: Mapping[str, float]) -> None:
    """The labels that are neither scored nor ever an answer come last, and are left out."""
    if not recall:
        return
    counts = np.array(confusion)
    width = max(place + 1 for place, label in enumerate(labels) if label in recall or counts[:, place].any())
    names, rows = list(map(printable, labels[:width])), []
    whole = len(names) <= WIDEST_MATRIX
    for place, (label, row) in enumerate(zip(labels, counts, strict=True)):
        if label in recall:
            mistakes = np.where(np.arange(len(row)) == place, 0, row)
            commonest = f"{names[mistakes.argmax()]} ({mistakes.max()})" if mistakes.any() else ""
            cells = [count or "." for count in row[:width]] if whole else [commonest]
            rows.append([names[place], f"{row.sum():,}", f"{recall[label]:.1%}", *cells])
    terminal.say("\nRecall per label" + (", and how often each answer was given:" if whole else ":"))
    terminal.table(["label", "samples", "recall", *(names if whole else ["most often taken for"])], rows)
    terminal.say()


def say_some(terminal: Terminal, title: str, lines: Sequence[str], most: int = MOST_LISTED) -> None:
    """A list, which only --verbose shows whole."""
    shown = lines if terminal.verbose or len(lines) <= most + 1 else lines[:most]
    if lines:
        terminal.say(f"{title} ({len(lines):,}):")
    for line in shown:
        terminal.say(f"  {line if line.isprintable() else repr(line)}")
    if len(shown) < len(lines):
        terminal.say(f"  and {len(lines) - len(shown):,} more, which --verbose or --json lists.")


def say_alarms(terminal: Terminal, last_label: str, shares: AlarmShares) -> None:
    parts = {"of the familiar samples": shares.false, "of the others": shares.caught}
    if said := " and ".join(f"{share:.1%} {words}" for words, share in parts.items() if share is not None):
        terminal.say(f"It answered `{last_label}` for {said}.")
    for label, share in shares.unscored.items():
        terminal.say(f"Alarms for {printable(label)}: {share:.1%}. It is not scored, as it could be normal or a fault.")


def say_events(terminal: Terminal, scores: Sequence["EventScore"], recordings: str) -> None:
    """The first is at the model's own threshold."""
    own, minutes = scores[0], 60 * (scores[0].hours or 0)

    def false_events(score: "EventScore") -> str:
        return f"{score.false_per_hour:.1f}" if minutes else f"{len(score.false):,}"

    if own.events:
        found = f"{own.once:,} of {counted(own.events, 'event')} once ({own.once / own.events:.1%})"
        reported = f"{found}, with {len(own.wrong):,} wrong and {len(own.false):,} false"
    else:
        reported = counted(len(own.false), "false event")
    background = f" in {minutes:.3g} minutes of background" if minutes else ""
    terminal.say(f"Listening to {recordings}, it reported {reported}{background}.", "bold")
    if len(scores) > 1:
        header = ["", "Threshold", "Found once", "Missed", "Twice", "Wrong", "False an hour" if minutes else "False"]
        rows = (
            [
                "chosen" * (each is own),
                f"{each.threshold:.1f}",
                f"{each.once / max(each.events, 1):.1%}",
                *(f"{count:,}" for count in (len(each.missed), each.twice, len(each.wrong))),
                false_events(each),
            ]
            for each in sorted(scores, key=lambda score: score.threshold)
            if terminal.verbose or abs(each.threshold - own.threshold) < NEAR_THRESHOLDS
        )
        terminal.table(header, rows)
    if len(scores) > 1 and own.fewest_per_hour and own.fewest_per_hour > max(2 * (own.false_per_hour or 0), 1):
        terminal.say(
            f"So little background can only show that there are fewer than about {own.fewest_per_hour:,.0f} false "
            "events an hour. Record more of it to know."
        )


def say_saturated(terminal: Terminal, count: int) -> None:
    if count:
        terminal.say(
            f"{counted(count, 'sample')} saturated the integers, lying too far outside the training range. "
            "Check their units; if those are right, train on data that covers such readings.",
            style="yellow",
        )


def export_command(model: Model, path: Path) -> str:
    return command_line("export", *([] if path == DEFAULT_MODEL else [path]), f"--{model.number_format}")
