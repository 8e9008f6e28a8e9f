"""Diagnosing an imported network that scores badly on the user's samples.

A file says neither how its training script scaled the samples, nor in which order it numbered the classes. So the
usual ways of doing both are tried. If one of them scores far better than the user's, it is named.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.learning.scaling import FeatureStatistics
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification

MOST_SAMPLES = 2000
MOST_PAIRS_SHOWN = 64
Z_THRESHOLD = 3.0  # standard deviations; a smaller gain may be luck
FEWER_ERRORS = 0.5  # another way is far better if it makes at most this share of the errors, or gains LARGE_GAIN
# Losses and gains, as shares of the loss at chance level.
NEAR_CHANCE = 0.8
LARGE_GAIN = 0.4
ERROR_GAIN = 0.15  # a scaling that gains less may only make up for samples that differ from those of training
AS_GOOD = 0.02  # a simpler way wins if it is this close to the best

Pairs = Array  # a mean and a divisor in each row


@dataclass(frozen=True)
class Finding:
    message: str
    is_error: bool  # then the score would mislead; else it is worth a note


@dataclass(frozen=True)
class Alternative:
    losses: Array  # of each sample
    score: float
    causes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    rescales: bool = False


def check_against_data(model: Model, unscaled: Model, data: Dataset) -> Finding | None:
    """`unscaled` is the model without the user's --normalize."""
    data = data.take(spread(len(data.x), MOST_SAMPLES))
    given, *others = _scored(model, model.outputs(data.x), data.y)
    guessing = _chance_loss(model, data)
    is_near_chance = bool(given.losses.mean() >= NEAR_CHANCE * guessing)
    trials = [*others, *_with_other_scalings(unscaled, data)] if given.losses.any() else []
    better = [trial for trial in trials if _is_far_better(trial, given, guessing)]
    opening = f"the network scores {model.task.format_score(given.score)} on {len(data.x):,} samples"
    opening += ", which is near chance" if is_near_chance else ""
    if not better:
        return Finding(f"{opening}; {_general_advice(model, data)}", True) if is_near_chance else None
    least = min(trial.losses.mean() for trial in better) + AS_GOOD * guessing
    best = min((trial for trial in better if trial.losses.mean() <= least), key=lambda trial: len(trial.options))
    remedy = f"it scores {model.task.format_score(best.score)} with {' '.join(best.options)}"
    remedy += ", though your training script has the true figures" if best.rescales else ""
    is_error = not best.rescales or given.losses.mean() - best.losses.mean() >= ERROR_GAIN * guessing
    return Finding(f"{opening}; most likely {' and '.join(best.causes)}: {remedy}", bool(is_error))


def _with_other_scalings(unscaled: Model, data: Dataset) -> Iterator[Alternative]:
    form = data.sample_format
    for what, pairs in _usual_scalings(data.x, form.window, per_column=form.image_shape is None):
        mean, divisor = (np.resize(part, unscaled.sample_length) for part in pairs.T)
        cause, option = f"it was trained on {what.format('samples')}", _pairs_option("--normalize", pairs)
        for trial in _scored(unscaled, unscaled.outputs((data.x - mean) / divisor), data.y):
            yield replace(trial, causes=(cause, *trial.causes), options=(option, *trial.options), rescales=True)


def _is_far_better(other: Alternative, given: Alternative, guessing: float) -> bool:
    ours, theirs = min(given.losses.mean() / guessing, 1), other.losses.mean() / guessing
    gains = given.losses - other.losses
    is_significant = ours >= NEAR_CHANCE or gains.sum() > Z_THRESHOLD * np.linalg.norm(gains)  # a sign test
    return bool(is_significant and (theirs <= FEWER_ERRORS * ours or ours - theirs >= LARGE_GAIN))


def _scored(model: Model, outputs: Array, y: Array) -> list[Alternative]:
    """The outputs as they are, followed by other label orders or output scalings."""
    task = model.task
    return (
        _score_label_orders(task.labels, outputs, y)
        if isinstance(task, Classification)
        else _score_output_scalings(outputs, y)
    )


def _chance_loss(model: Model, data: Dataset) -> float:
    """The chance level. For classes it is the error rate of the shuffled answers, as in Cohen's kappa."""
    if not isinstance(model.task, Classification):
        return 1.0
    classes, counts = np.unique(data.y, return_counts=True)
    if len(classes) == 1:
        return 1 - 1 / model.output_count
    answers = model.predict(data.x)
    return float(
        1 - sum(np.mean(answers == label) * count for label, count in zip(classes, counts, strict=True)) / len(answers)
    )


def _score_label_orders(labels: Array, outputs: Array, y: Array) -> list[Alternative]:
    """With the labels as they are; and in the order that fits best, if that is another."""
    chosen, sorter = outputs.argmax(axis=1), np.argsort(labels)
    truth = sorter[np.searchsorted(labels, y, sorter=sorter)]
    order = _best_order(chosen, truth, len(labels))
    wrong, still_wrong = (chosen != truth).astype(float), (order[chosen] != truth).astype(float)
    alternatives = [Alternative(wrong, 1 - wrong.mean())]
    if still_wrong.sum() < wrong.sum():
        option = f"--labels {_shell_quoted(','.join(map(str, labels[order])))}"
        alternatives.append(
            Alternative(still_wrong, 1 - still_wrong.mean(), ("its outputs are in another order",), (option,))
        )
    return alternatives


def _best_order(chosen: Array, truth: Array, count: int) -> Array:
    """The class of each output. Greedy matching on the confusion matrix."""
    pairs, counts = np.unique(np.column_stack([chosen, truth]), axis=0, return_counts=True)
    unchanged = np.column_stack([np.arange(count)] * 2)
    order: dict[int, int] = {}
    free = dict.fromkeys(range(count))
    for output, label in [*pairs[np.argsort(-counts, kind="stable")].tolist(), *unchanged.tolist()]:
        if output not in order and label in free:
            order[output] = label
            del free[label]
    left = iter(free)
    return np.array([order[output] if output in order else next(left) for output in range(count)])


def _score_output_scalings(outputs: Array, y: Array) -> list[Alternative]:
    """With the outputs as they are, and as if the targets had been scaled in each of the usual ways."""
    targets = y.reshape(outputs.shape).astype(np.float64)
    variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.maximum(targets[0] ** 2, 1.0))

    def scored(values: Array, causes: tuple[str, ...] = (), options: tuple[str, ...] = ()) -> Alternative:
        losses = ((values - targets) ** 2 / variance).mean(axis=1)
        return Alternative(losses, 1 - losses.mean(), causes, options, rescales=True)

    return [scored(outputs)] + [
        scored(
            outputs * pairs[:, 1] + pairs[:, 0],
            (f"it learned {what.format('targets')}",),
            (_pairs_option("--normalize-outputs", pairs),),
        )
        for what, pairs in _usual_scalings(targets, 1, per_column=True)
    ]


def _usual_scalings(x: Array, window: int, per_column: bool) -> Iterator[tuple[str, Pairs]]:
    """Common normalisations, the simplest first."""
    yield "the {} as they are", np.array([[0.0, 1.0]])
    if x.min() >= 0 and 1 < x.max() <= 255:
        yield "{} divided by 255", np.array([[0.0, 255.0]])
    columns = x.shape[1] // window
    for how, rows in [("", x.reshape(-1, 1))] + [(", column by column", x.reshape(-1, columns))] * (
        per_column and columns > 1
    ):
        seen = FeatureStatistics.of(rows)
        span, largest = seen.high - seen.low, np.maximum(-seen.low, seen.high)
        for what, mean, divisor in (
            ("standardised {}", seen.mean, seen.deviation),
            ("{} scaled from 0 to 1", seen.low, span),
            ("{} scaled from -1 to 1", seen.low + span / 2, span / 2),
            ("{} divided by their largest size", 0 * span, largest),
        ):
            yield what + how, np.column_stack([mean, np.where(divisor > 0, divisor, 1)])


def _shell_quoted(text: str) -> str:
    """Double quotes work in every shell."""
    return text if re.fullmatch(r"[\w,.+-]+", text) else json.dumps(text, ensure_ascii=False)


def _pairs_option(name: str, pairs: Pairs) -> str:
    if len(pairs) > MOST_PAIRS_SHOWN:
        return f"{name} and a MEAN,DIVISOR pair for each column"
    return f"{name}={','.join(f'{number:.7g}' for number in pairs.ravel())}"


def _general_advice(model: Model, data: Dataset) -> str:
    form = data.sample_format
    checks = [
        "--labels" if isinstance(model.task, Classification) else "--normalize-outputs",
        "the order of the columns",
    ]
    if 1 < form.window != form.step:
        checks.append(f"whether it learned from windows that do not overlap (--step {form.window})")
    return (
        "most likely it was trained on scaled samples: say how with --normalize MEAN,DIVISOR, "
        f"once or for each column. Else check {' and '.join(checks)}"
    )
