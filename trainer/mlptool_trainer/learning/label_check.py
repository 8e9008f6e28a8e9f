"""Labels that are probably wrong, by the answers of a quick model that has not learned them.

It is kernel ridge regression, whose folds take one linear solve each. Training the network again would take too long,
and the trained one has learned the wrong labels by heart."""

from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.split import recording_numbers
from mlptool_trainer.features.front_end import encoding_for
from mlptool_trainer.learning.front_ends.candidates import candidates
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.model.float_model import Model

FOLDS, LANDMARKS, MOST_LEARNED, RIDGE = 10, 1000, 10_000, 0.3
MOST_CLASSES = 100  # with more, each has too few landmarks
FEWEST_EXAMPLES = 5  # of a class; among fewer, an odd one may only be the first of its kind
# Expected before any label is looked at. Among very many, the quick model's own rare blunders would add up.
WRONG_SHARE, MOST_WRONG = 0.01, 20
SHARPNESSES = np.geomspace(1, 40, 17)  # that are tried, to make probabilities of the answers
TRIED_SHARES = 0.01, 0.03, 0.1  # of wrong labels meanwhile; many would otherwise pass for answers that are unsure


class Suspect(NamedTuple):
    sample: int  # the first, if it stands for a stretch of windows
    likely: str  # the label that it seems to have


def suspect_labels(data: Dataset, model: Model) -> list[Suspect]:
    """`model` was trained on such data, and says which features suit it."""
    classes = data.class_numbers()
    if data.regression or not model.layers or not 0 < classes.max() < MOST_CLASSES:
        return []
    x, recordings, starts = _features(data, model), recording_numbers(data), _example_starts(data, classes)
    examples = np.searchsorted(starts, np.arange(len(classes)), "right") - 1
    found = _suspects_among(slice(None), x, data.y, recordings, examples)
    is_event = ~np.isin(data.y.astype(str), data.sample_format.background)
    if not is_event.all():  # a background is so varied that it blurs the differences between the events
        found = _suspects_among(is_event, x, data.y, recordings, examples) | found
    return [Suspect(int(starts[example]), likely) for example, likely in found.items()]


def _suspects_among(rows: Array | slice, x: Array, y: Array, recordings: Array, examples: Array) -> dict[int, str]:
    """The likely label of each example that seems to have a wrong one, the surest first."""
    labels, classes = np.unique(y[rows], return_inverse=True)
    numbers, starts, lengths = np.unique(examples[rows], return_index=True, return_counts=True)
    given = classes[starts]
    is_judged = np.bincount(given) >= FEWEST_EXAMPLES
    if len(labels) < 2 or not is_judged.any():
        return {}
    answers = np.add.reduceat(_out_of_fold(x[rows], classes, recordings[rows]), starts) / lengths[:, None]
    odds, likely = _odds_of_wrong(answers, given), answers.argmax(axis=1)
    named = np.flatnonzero((odds > 1) & is_judged[given] & (likely != given))
    return {int(numbers[k]): str(labels[likely[k]]) for k in named[np.argsort(-odds[named], kind="stable")]}


def _example_starts(data: Dataset, classes: Array) -> Array:
    """The windows of one labelled stretch are one example, since its label was given once."""
    origin = data.provenance
    if origin is None or origin.extents is None:
        return np.arange(len(classes))
    return np.flatnonzero(changes(origin.numbers) | changes(classes) | ~origin.extents.any(axis=1))


def _features(data: Dataset, model: Model) -> Array:
    """For time-delay layers, plain features beside the last layer but one, which has hardly learned the labels."""
    if not (model.time_delay and model.front_end):
        return np.asarray(model.network_inputs(data.x) * model.input_scale + model.input_offset, np.float32)
    is_sound, pooled = data.sample_format.is_sound, []
    usual = candidates(data, Settings(features=("mel",) if is_sound else ("statistics",)))[0 if is_sound else -1]
    for rows in row_blocks(*data.x.shape):
        layers = [sums for _, sums in model.time_delay.layer_by_layer(model.front_end.run(data.x[rows]))]
        values = np.maximum(layers[-2:][0], 0)
        pooled.append(np.hstack([values.mean(axis=1), values.max(axis=1)]))
    stage, encoding = usual.branches[0].stage, encoding_for(data.readings)
    plain = [stage.run(encoding.encode(data.x[rows])) for rows in row_blocks(*data.x.shape)]
    return np.hstack([_standardised(np.vstack(each)) for each in (plain, pooled)])


def _standardised(x: Array) -> Array:
    """To a variance of 1 in all, so that few features weigh as much as many."""
    deviations = x.std(axis=0)
    return np.asarray((x - x.mean(axis=0)) / np.where(deviations > 0, deviations, 1) / np.sqrt(x.shape[1]), np.float32)


def _out_of_fold(x: Array, classes: Array, recordings: Array) -> Array:
    """For each sample a score for each class, near 1 for the right one, from a model without its recording."""
    random, sizes = np.random.default_rng(0), np.bincount(classes)
    order = np.argsort(random.random(len(x)) * sizes[classes])  # the classes take turns, however uneven they are
    learned, landmarks = order[:MOST_LEARNED], x[order[:LANDMARKS]].astype(np.float32)
    lengths = np.square(landmarks).sum(axis=1)
    width = 2 * float(landmarks.var(axis=0).sum()) or 1.0

    def likeness(rows: Array) -> Array:
        own = x[rows].astype(np.float32)
        distances = np.square(own).sum(axis=1)[:, None] + lengths - 2 * own @ landmarks.T
        return np.asarray(np.exp(np.maximum(distances, 0) / -width), np.float64)

    folds, targets = random.permutation(recordings.max() + 1)[recordings] % FOLDS, np.eye(len(sizes))
    parts = [(likeness(own), targets[classes[own]]) for own in (learned[folds[learned] == k] for k in range(FOLDS))]
    squares, products = [each.T @ each for each, _ in parts], [each.T @ wanted for each, wanted in parts]
    whole = sum(squares) + RIDGE * likeness(order[:LANDMARKS]) + 1e-4 * np.eye(len(landmarks))
    answers = np.empty((len(x), len(sizes)), np.float32)
    for fold in range(FOLDS):
        weights, rows = (
            np.linalg.solve(whole - squares[fold], sum(products) - products[fold]),
            np.flatnonzero(folds == fold),
        )
        for block in row_blocks(len(rows), LANDMARKS):
            answers[rows[block]] = likeness(rows[block]) @ weights
    return answers


def _odds_of_wrong(answers: Array, given: Array) -> Array:
    """By Bayes' rule. Where classes overlap, the answers are unsure of every label, and so none stands out."""
    others = answers.shape[1] - 1

    def chances(sharpness: float, rows: slice) -> Array:
        shares = np.exp(sharpness * (answers[rows] - answers[rows].max(axis=1, keepdims=True)).astype(np.float64))
        return np.asarray(shares[np.arange(len(shares)), given[rows]] / shares.sum(axis=1))

    def likelihood(sharpness: float) -> float:
        own = chances(sharpness, slice(None, None, len(given) // MOST_LEARNED + 1))
        return float(max(np.log((1 - share) * own + share / others * (1 - own)).sum() for share in TRIED_SHARES))

    own, share = chances(max(SHARPNESSES, key=likelihood), slice(None)), min(WRONG_SHARE, MOST_WRONG / len(given))
    return np.asarray(share / others * (1 - own) / np.maximum(own, 1e-300))
