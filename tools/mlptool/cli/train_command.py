"""mlptool train"""

from typing import Any

import click

from mlptool.cli.data_options import data_options
from mlptool.cli.options import FILE, PATH, json_option, verbose_option
from mlptool.cli.phrases import describe, export_command, say_alarms, say_events, say_score, say_some
from mlptool.cli.terminal import Terminal
from mlptool.cli.training_options import TrainCommand, training_options
from mlptool.workflows.shared.command_lines import command_line
from mlptool.workflows.train import FIT_SECONDS, HELD_OUT_SHARE, FitResult, TrainResult, train_file
from mlptool_trainer.data.damage import Doubt
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.errors import STOPPED, MlptoolError
from mlptool_trainer.learning.loop import INTERRUPTED
from mlptool_trainer.learning.settings import PRESETS
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.wording import Detail, listed, printable

MOST_RECALLS, MOST_DOUBTS = 12, 20  # that are printed without --verbose
NO_BACKGROUND = (
    "It cannot listen well yet, since it takes every sound for one of its words. Add a folder named background, with "
    "15 minutes or more of other speech and noise; any talk radio or audiobook will do."
)


@click.command(cls=TrainCommand)
@click.argument("data", required=False, type=PATH)
@click.option("-o", "--output", type=FILE, help="The model file to write.  [default: model.npz, or the one resumed]")
@click.option("--test", type=PATH, metavar="DATA", help="Score on this, and train on all of DATA.")
@click.option(
    "--held-out",
    type=click.FloatRange(0, 1, max_open=True),
    default=HELD_OUT_SHARE,
    show_default=True,
    metavar="X",
    help="Share of DATA kept for the score, if it has no test part.",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Start from a classic system's settings.")
@click.option(
    "--resume", type=PATH, metavar="MODEL", help="Go on training this model file, by default on its own data."
)
@click.option("--fit", metavar="BUDGET", help="Choose size, layers and format for a board, 12kB, 15ms or pico,10%.")
@click.option(
    "--fit-time",
    type=click.FloatRange(1, 1e6),
    metavar="SECONDS",
    help=f"The most time that --fit may take.  [default: {FIT_SECONDS}]",
)
@click.option(
    "--false-events",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="The false events an hour that the threshold is set for.  [default: 1 for sound]",
)
@training_options
@data_options
@verbose_option("Also print the settings that it chose, what it left over, and every doubtful file.")
@json_option
def command(read_options: ReadOptions, terminal: Terminal, verbose: bool, **options: Any) -> None:
    """Train a network and score it on samples that it has not seen.

    DATA is a table, a folder per class (of tables, images or sound files), bitmaps beside a goals.txt, or an MNIST
    folder. Without it, ./goals.txt is used if it is there, and else the bundled digits. For sound, and for a sensor's
    log with --window, it also chooses features that the board computes. Ctrl-C saves the model so far,
    beside any earlier one.

    \b
    Examples:
      mlptool train
      mlptool train wine.csv --label class --hidden 16
      mlptool train gestures --window 100
      mlptool train spoken-words --reject
      mlptool train healthy-fan --window 128 --task anomaly
      mlptool train bitmaps --preset classic
      mlptool train mnist --size 14x14 --hidden 96,48 --format q4
      mlptool train mnist --fit uno
    """
    terminal.verbose = verbose
    result = train_file(**options, **vars(read_options), reporter=terminal)
    show(terminal, result)
    if result.stop_reason == INTERRUPTED:
        terminal.result(result)
        resume = command_line("train", "--resume", result.model)
        raise MlptoolError(f"{STOPPED} The half-trained model is in {result.model}; go on with `{resume}`.")
    terminal.say(f"Saved {result.model}.")
    terminal.suggest(export_command(result.trained, result.model))
    terminal.result(result)


def show(terminal: Terminal, result: TrainResult) -> None:
    if isinstance(result, FitResult):
        _show_search(terminal, result)
    model = result.trained
    if model.front_end or model.feature_choice:
        features = model.front_end.description if model.front_end else "raw readings"
        choice = f"Features: {features}. {model.feature_choice}".rstrip()
        terminal.say(choice if isinstance(result, FitResult) else Detail(choice))
    ending = (
        f"; stopped after epoch {result.epochs:,}: {result.stop_reason}" if model.layers and terminal.verbose else ""
    )
    terminal.say(f"Trained a {describe(model)} on {result.train_samples:,} samples in {result.seconds:.1f} s{ending}.")
    if result.false_alarms:
        terminal.say(
            f"The threshold for `{model.output_names[-1]}` is set for {100 * result.false_alarms:.2g}% false alarms, "
            "on samples that were left out for that (--false-alarms changes it)."
        )
    if result.events:
        say_events(
            terminal,
            result.events,
            "stretches of learned recordings" if result.from_learned_recordings else "the held-out recordings",
        )
    elif model.time_delay and model.sample_format.is_sound and not model.sample_format.background:
        terminal.say(NO_BACKGROUND)
    if not result.held_out_samples:
        terminal.say("Nothing was held out, so there is no score. To get one, name new samples with --test.", "bold")
    else:
        samples = f"{result.held_out_samples:,} held-out samples"
        if shared := result.from_learned_recordings:
            which = "" if shared == result.held_out_samples else f", {shared:,} of them"
            samples = f"{result.held_out_samples:,} samples{which} from recordings that it has also learned from"
        say_score(terminal, model.task, result.accuracy, result.errors, samples, result.recall)
        if len(result.recall) > 1:
            _say_recall(terminal, result.recall, model)
        if shared:
            terminal.say("New recordings may do much worse. To know, record each class at least twice, or give --test.")
    if result.alarms:
        say_alarms(terminal, model.output_names[-1], result.alarms)
    doubts = [f"{each}: {_reason(each)}" for each in result.doubtful]
    say_some(terminal, "Doubtful, and used as they are", doubts, MOST_DOUBTS)


def _say_recall(terminal: Terminal, recall: dict[str, float], model: Model) -> None:
    is_cut = len(recall) > MOST_RECALLS and not terminal.verbose
    labels = sorted(recall, key=recall.__getitem__)[:MOST_RECALLS] if is_cut else recall
    shares = ", ".join(f"{recall[label]:.1%} of {printable(label)}" for label in labels)
    terminal.say(f"{'Lowest recall' if is_cut else 'Recall'}: {shares}.")
    if unscored := [label for label in model.without_rejection.output_names if model.layers and label not in recall]:
        terminal.say(f"The score has no samples of {listed(unscored)}; `mlptool evaluate DATA` scores new ones.")


def _reason(doubt: Doubt) -> str:
    if doubt.label is not None and doubt.likely is not None:
        return f"labelled {printable(doubt.label)}, but probably {printable(doubt.likely)}"
    return doubt.reason


def _inputs(model: Model) -> str:
    if model.front_end:
        return f"{model.sizes[0]} of {','.join(model.front_end.names)}"
    return "x".join(map(str, reversed(model.sample_format.image_shape or [model.sample_length])))


def _show_search(terminal: Terminal, result: FitResult) -> None:
    search, task = result.search, result.trained.task
    terminal.say(f"Trials within {result.budget}, scored on {search.validation_samples:,} validation samples:")
    terminal.table(
        ["", "Inputs", "Hidden", "Format", "Bytes", "~Flash", "~RAM", "~ms", "Epochs", task.measure],
        (
            [
                "chosen" if trial is search.chosen else "",
                _inputs(trial.model),
                ",".join(map(str, trial.design.hidden)) or "none",
                trial.design.number_format,
                *(f"{size:,}" for size in (trial.cost.parameter_bytes, trial.cost.flash, trial.cost.ram)),
                f"{trial.cost.milliseconds:.2f}",
                trial.epochs,
                task.format_score(trial.accuracy),
            ]
            for trial in search.trade_offs
        ),
        text_columns=4,
    )
    terminal.say(
        f"The model has {result.parameter_bytes:,} bytes of parameters. "
        f"{'Built' if search.cost.is_built else 'Estimated'} "
        f"for {result.budget.target.name} with the test firmware, it takes {result.flash:,} bytes of flash and "
        f"{result.ram:,} of RAM. A sample takes an estimated {result.milliseconds:.2f} ms."
    )
