"""Choosing the integers with which a board goes on learning."""

import math
from dataclasses import replace

import numpy as np

from mlptool_export.program.distance import DistanceStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.learning import MOST_SEEN, MOST_VALUES, SEEN_RANGE, Correction, LearningRule, OnlineCluster
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stages.standardise import GAIN_BITS, HIGHEST, HIGHEST_GAIN, StandardiseStage
from mlptool_trainer.model.task import Classification

USUAL_STATES = 4
MARGIN = 10.0  # by which a lesson's class should lead, in the float model's outputs; at most half of their span
CENTRED_WIDENING = 1.5  # of the margin, where lessons disturb each other less
MARGIN_RANGE = (16, 8191)  # in scores
CHANGE_BITS = 10  # a weight has about so many more than the margin over the largest input, and so room for many lessons


def able_to_learn(fixed: FixedModel, states: int | None) -> FixedModel:
    if not isinstance(fixed.task, Classification) or fixed.output_count < 2:
        raise MlptoolError("a board can learn classes or what is normal, but not amounts")
    is_anomaly = fixed.distance and not fixed.layers
    if states is not None and not (is_anomaly and states > 0):
        raise MlptoolError("--states is for an anomaly model, and is at least 1")
    rule: LearningRule = _clusters(fixed.distance, states) if fixed.distance and is_anomaly else _correction(fixed)
    if rule.value_count > MOST_VALUES:
        raise MlptoolError(f"the board would learn {rule.value_count:,} numbers, and the limit is {MOST_VALUES:,}")
    return replace(fixed, learning=rule)


def _clusters(distance: DistanceStage, states: int | None) -> OnlineCluster:
    """Several states get one more cluster for stray lessons, so that those push none of them out."""
    if states is not None:
        return OnlineCluster(distance, states + (states > 1))
    room = MOST_VALUES // OnlineCluster(distance, 1).value_count
    return OnlineCluster(distance, min(max(room, 1), USUAL_STATES + 1))


def _correction(fixed: FixedModel) -> Correction:
    last = fixed.layers[-1]
    if last.inputs > MOST_SEEN:
        raise MlptoolError(
            f"to learn, the last layer may have {MOST_SEEN} inputs, and it has {last.inputs:,}; "
            "train with a narrower last hidden layer, such as --hidden 64"
        )
    centring = _centring(fixed)
    largest, widening = (HIGHEST, CENTRED_WIDENING) if centring else (max(_largest_input(fixed.network), 1), 1)
    input_shift = max(round(math.log2(largest / SEEN_RANGE[1])), 0)
    peak = min(largest / 2**input_shift, SEEN_RANGE[1])
    lead = min(MARGIN / fixed.score_scale[0], _score_span(fixed.network) / 2)
    margin = int(np.clip(widening * lead, *MARGIN_RANGE))
    return Correction(
        inputs=last.inputs,
        classes=fixed.distance.classes if fixed.distance else last.outputs,
        rejects=int(fixed.distance is not None),
        input_shift=input_shift,
        weight_shift=max(round(math.log2(peak / margin)) + CHANGE_BITS, 0),
        margin=margin,
        least_length=int(peak**2 / 64) + 1,
        centring=centring,
    )


def _centring(fixed: FixedModel) -> StandardiseStage | None:
    """Results that are pooled over time are seldom zero. Unless centred, a lesson would move all samples alike."""
    if not (fixed.model.time_delay and (means := fixed.model.time_delay.means)) or len(fixed.model.layers) > 1:
        return None
    gain = min(int((HIGHEST << GAIN_BITS) / max(_largest_input(fixed.network), 1)), HIGHEST_GAIN)
    centres = fixed.network.encoding.encode(np.array(means)).astype(np.int16)
    return StandardiseStage(len(means), centres, np.full(len(means), gain, np.int16))


def _largest_input(fixed: FixedModel) -> float:
    """Of the last layer, in training."""
    model = fixed.model
    if len(fixed.layers) == 1:
        ends = fixed.encoding.encode(np.array([model.input_low, model.input_high]))
        return float(np.abs(ends.astype(np.int32)).max())
    return float(np.abs(_range_seen(fixed, len(fixed.layers) - 2)).max())


def _score_span(fixed: FixedModel) -> float:
    return float(np.ptp(_range_seen(fixed, len(fixed.layers) - 1)))


def _range_seen(fixed: FixedModel, number: int) -> tuple[float, float]:
    """Of a layer's integer outputs; where nothing was measured, all that it can give."""
    stage, layers = fixed.layers[number], fixed.model.layers
    if number >= len(layers) or (sums := layers[number].sum_range) is None:
        return stage.output_range
    values = np.clip(layers[number].activation(np.linspace(*sums)) / stage.step, *stage.output_range)
    return float(values.min()), float(values.max())
