"""The task anomaly: a model of normal data alone, with clusters and no network."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data import labels
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.standardise import HIGHEST_GAIN, StandardiseStage
from mlptool_trainer.learning.axes import Axes, sensor_axes, turned
from mlptool_trainer.learning.counter_examples import avoiding
from mlptool_trainer.learning.front_ends.candidates import candidates
from mlptool_trainer.learning.glitches import without_glitches
from mlptool_trainer.learning.novelty import fitted_clusters, outliers, with_redrawn_copies
from mlptool_trainer.learning.scaling import FeatureStatistics
from mlptool_trainer.learning.settings import RAW, Settings
from mlptool_trainer.model.fault_names import is_flag, names_fault, names_normal
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly
from mlptool_trainer.wording import listed

OPTIONS = ("features", "frame", "bands", "level", "seed", "false_alarms", "normal")  # the others are a network's
FARTHEST = 16.0  # thresholds
TILT = 10  # degrees by which a sensor may sit otherwise than in training


def train_anomaly(data: Dataset, options: Mapping[str, Any], say: Callable[[str], None]) -> Model:
    if others := [name for name in options if name not in OPTIONS]:
        raise MlptoolError(f"{others[0]} has no meaning for the task anomaly, which trains no network")
    settings = Settings(**options)
    is_normal = _is_normal(data, settings.normal, say)
    normal, faults = data.take(is_normal), data.take(~is_normal)
    if not is_normal.all():  # beside the name of a fault, numbers had become text
        normal = replace(normal, y=labels.typed("the data", *labels.distinct(normal.y)))
    normal = without_glitches(normal, say)
    axes = [] if settings.level or "raw" in settings.features else sensor_axes(normal)
    if axes:
        columns = data.sample_format.columns
        names = [columns[each] if columns else f"channel {each + 1}" for triple in axes for each in triple]
        say(f"The offsets of {listed(names)} are ignored, since they change as the sensor tilts (--level keeps them).")
    front_end, table = _features(normal, axes, settings)
    if len(odd := outliers(front_end, table, np.zeros(len(table.y), np.intp), settings.seed, say)):
        front_end, table = _features(normal.take(np.delete(np.arange(len(normal.y)), odd)), axes, settings)
    inputs = FeatureStatistics.of(table.x, table.sample_format.window)
    model = Model(
        layers=(),
        task=Anomaly.of(np.unique(normal.y), tuple(labels.distinct(faults.y)[0])),
        input_scale=np.ones(len(inputs.low)),
        input_offset=np.zeros(len(inputs.low)),
        input_low=inputs.low,
        input_high=inputs.high,
        output_scale=np.empty(0),
        output_offset=np.empty(0),
        whole_inputs=inputs.whole,
        byte_inputs=table.x.dtype == np.uint8,
        front_end=front_end,
        sample_format=data.sample_format,
        settings=dict(options),
    )
    clusters = fitted_clusters(model, table, np.zeros(len(table.y), np.intp), settings)
    if data.sample_format.image_shape and len(faults.y):  # the drawing pad saves corrections under `anomaly`
        clusters = avoiding(clusters, faults.x, normal.x, say)
    return replace(model, clusters=replace(clusters, farthest=FARTHEST))


def _is_normal(data: Dataset, named: tuple[str, ...], say: Callable[[str], None]) -> Array:
    """A mask of the samples to learn. Where the labels leave it open, the user must say."""
    found, codes = labels.distinct(data.y)
    if missing := [label for label in named if label not in found]:
        raise MlptoolError(f"--normal names {listed(missing)}, but the labels are {listed(found)}")
    normal = list(named) or [label for label in found if not names_fault(label)]
    if not normal:
        raise MlptoolError(f"every label names a fault ({listed(found)}); if one is normal, name it with --normal")
    could_be_faults = any(map(names_normal, normal)) or any(map(names_fault, data.sample_format.label_columns))
    if not named and len(normal) > 1 and not all(map(names_normal, normal)):
        if could_be_faults or all(map(is_flag, normal)):
            raise MlptoolError(
                f"some of the labels {listed(normal)} may be faults; name the normal ones with --normal, "
                "with commas between them"
            )
        say(f"All of {listed(normal)} count as normal. If some are faults, name the normal ones with --normal.")
    if faults := [label for label in found if label not in normal]:
        say(f"Not learned as normal: {listed(faults)}.")
    return np.asarray(np.isin(found, normal)[codes])


def _features(data: Dataset, axes: Axes, settings: Settings) -> tuple[FrontEnd | None, Dataset]:
    """The usual features, since there are no faults to compare others on; and their values for the samples."""
    is_watched = np.full(data.readings.shape[2], settings.level is not False)
    is_watched[np.ravel(axes).astype(int)] = False
    open_to = candidates(data, settings)
    suitable = (each for each in open_to if each.shows_level == is_watched.any() and each.names != RAW)
    chosen = next(suitable, open_to[0])
    front_end = chosen.front_end(data)
    if front_end is None:
        return None, with_redrawn_copies(data, settings.seed)
    random, stage = np.random.default_rng(settings.seed), front_end.stage

    def unscaled(codes: Array) -> Array:
        return np.hstack([branch.run(codes) for branch in stage.branches])

    blocks, encode = [data.readings[rows] for rows in row_blocks(*data.x.shape)], front_end.encoding.encode
    versions = [np.vstack([unscaled(encode(block.reshape(len(block), -1))) for block in blocks])]
    if not (data.sample_format.is_sound or data.sample_format.is_drawing):
        versions.append(np.vstack([unscaled(encode(_remounted(block, axes, random))) for block in blocks]))
    # Features that never changed in training count too. Those that show an ignored offset do not.
    finish = StandardiseStage.fitted(np.vstack(versions))
    offset = np.resize(~is_watched, stage.inputs)
    before, after = unscaled(np.array([0 * offset, offset], np.int16))
    gains = np.where(finish.gains == 0, HIGHEST_GAIN, finish.gains) * (before == after)
    finish = replace(finish, gains=gains.astype(np.int16))
    return replace(front_end, stage=replace(stage, finish=finish)), data.turned_into([*map(finish.run, versions)])


def _remounted(windows: Array, axes: Axes, random: np.random.Generator) -> Array:
    """Tilted a little, and with each offset moved within its channel's own swing."""
    offsets = windows.std(axis=1, keepdims=True) * random.uniform(-1, 1, (len(windows), 1, windows.shape[2]))
    return np.asarray(turned(windows, axes, TILT, random) + offsets).reshape(len(windows), -1)
