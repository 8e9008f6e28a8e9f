"""From a model's clusters to the integers of its distance stage."""

import math
from dataclasses import replace

import numpy as np

from mlptool_export.program.dense import INT16_MAX
from mlptool_export.program.distance import (
    ALL_SCORES,
    CLASS_SCORES,
    DEVIATION,
    HIGHEST_GAIN,
    NO_SCORES,
    NORMAL_SCORE,
    SLOPE_BITS,
    DistanceStage,
)
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.front_end import encoding_for, scaled_encoding
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.model.clusters import Clusters
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import NumberFormat

THRESHOLD_BITS = 10  # so that sixteen thresholds still fit an int16
MOST_GAIN_SHIFT = 22  # an AVR's clamp needs room for its bounds above the shift
SPREAD_RATIO = 256  # of the widest to the narrowest; beyond it, raw numbers cost the gains their precision


def anomaly_model(model: Model, form: NumberFormat) -> FixedModel:
    assert model.clusters
    encoding, step = _anomaly_encoding(model, model.clusters), model.clusters.sharpness / NORMAL_SCORE
    features = (model.front_end.stage,) if model.front_end else ()
    on_inputs = Encoding.unchanged(model.sizes[0], *INT16_RANGE) if model.front_end else encoding
    stage = _stage(model, model.clusters, on_inputs, step)
    return FixedModel(model, form, encoding, (*features, stage), model.task, np.full(2, step), np.zeros(2))


def with_distance(classifier: FixedModel, model: Model) -> FixedModel:
    """`classifier` stands for the model without its clusters. All of its scores have one scale."""
    assert model.clusters
    scale, offset = (np.full(model.output_count, each[0]) for each in (classifier.score_scale, classifier.score_offset))
    stages = (*classifier.stages, _stage(model, model.clusters, classifier.network.encoding, float(scale[0])))
    return replace(classifier, model=model, stages=stages, task=model.task, score_scale=scale, score_offset=offset)


def _anomaly_encoding(model: Model, clusters: Clusters) -> Encoding:
    if model.front_end:
        return model.front_end.encoding
    if model.byte_inputs:
        return Encoding.unchanged(model.sample_length, 0, 255, "u1")
    if model.whole_inputs and clusters.spreads.max() <= SPREAD_RATIO * clusters.spreads.min():
        return encoding_for(np.array([[model.input_low, model.input_high]]))
    return scaled_encoding(model.input_low, model.input_high)


def _stage(model: Model, clusters: Clusters, encoding: Encoding, score_step: float) -> DistanceStage:
    """`encoding` is that of the network's inputs."""
    classes, per_class, count = clusters.centres.shape
    gains = DEVIATION / (clusters.spreads * np.abs(encoding.gain))
    gain_shift = int(np.clip(math.floor(math.log2(HIGHEST_GAIN / gains.max())), 0, MOST_GAIN_SHIFT))
    distance = clusters.threshold * DEVIATION**2
    distance_shift = max(int(distance).bit_length() - THRESHOLD_BITS, 0)
    threshold = int(distance) >> distance_shift
    rise = min(clusters.sharpness / score_step, INT16_MAX / (clusters.farthest + 1))  # which leaves the classes room
    return DistanceStage(
        count=count,
        classes=classes,
        clusters=per_class,
        avoided=clusters.avoided,
        network_gives=(ALL_SCORES if model.sizes[-1] > classes else CLASS_SCORES) if model.layers else NO_SCORES,
        byte_inputs=int(encoding.dtype == np.uint8),
        centres=encoding.encode(clusters.centres).astype(np.int16).ravel(),
        gains=np.clip(np.rint(gains * 2**gain_shift), 1, HIGHEST_GAIN).astype(np.int16).ravel(),
        gain_shift=gain_shift,
        distance_shift=distance_shift,
        threshold=threshold,
        farthest=int(threshold * clusters.farthest),
        slope=max(math.ceil(rise * 2**SLOPE_BITS / threshold), 1),
    )
