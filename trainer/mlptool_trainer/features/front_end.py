"""All that lies between a sample of raw readings and a network's inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array, row_blocks, spread
from mlptool_trainer.features.composition import FeatureStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE, Stage, from_record, to_record
from mlptool_trainer.features.stages.standardise import StandardiseStage

PREFIX = "front_end"  # of its arrays in the model file
HEADROOM = 4  # readings this many times further out than any in training still have codes
QUIET_SHARE = 0.05  # of the windows, which show how fine the codes must be
CODES_PER_STEP = 16  # from one reading of a quiet window to the next; all other codes are left for an offset


@dataclass(frozen=True, eq=False)
class FrontEnd:
    encoding: Encoding  # with a centre and a gain for each channel
    stage: FeatureStage
    low: Array  # each channel's range in training, in the user's units
    high: Array
    names: tuple[str, ...]  # as --features takes them
    description: str  # for people, such as "statistics and 8 bands of a 128-point spectrum"
    streams: bool = True  # a sample is a stretch of an endless signal, and not a whole drawing

    @classmethod
    def fitted(
        cls, x: Array, channels: int, branches: tuple[Stage, ...], names: tuple[str, ...], description: str
    ) -> "FrontEnd":
        """For the training samples `x`, which decide the encoding and the size of each feature."""
        readings = x.reshape(-1, channels)
        encoding, low, high = encoding_for(x.reshape(len(x), -1, channels)), readings.min(axis=0), readings.max(axis=0)
        features = [
            np.hstack([branch.run(encoding.encode(x[block])) for branch in branches]) for block in row_blocks(*x.shape)
        ]
        stage = FeatureStage(branches, StandardiseStage.fitted(np.vstack(features)))
        return cls(encoding, stage, low.astype(np.float64), high.astype(np.float64), names, description)

    @property
    def channels(self) -> int:
        return len(self.low)

    def run(self, x: Array) -> Array:
        """From rows of raw readings to rows of int16 features."""
        features = np.empty((len(x), self.stage.outputs), np.int16)
        for block in row_blocks(len(x), self.stage.inputs):
            features[block] = self.stage.run(self.encoding.encode(x[block]))
        return features

    def record(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Its part of the model file's header, and its arrays."""
        vectors = {"centre": self.encoding.centre, "gain": self.encoding.gain, "low": self.low, "high": self.high}
        arrays = {f"{PREFIX}.{name}": vector for name, vector in vectors.items()}
        stage = to_record(self.stage, f"{PREFIX}.stage", arrays)
        return {
            "names": list(self.names),
            "description": self.description,
            "streams": self.streams,
            "stage": stage,
        }, arrays

    @classmethod
    def from_record(cls, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> "FrontEnd":
        """What does not fit together raises ValueError or LookupError."""
        centre, gain, low, high = (arrays[f"{PREFIX}.{name}"] for name in ("centre", "gain", "low", "high"))
        stage = from_record(fields["stage"], arrays)
        vectors = np.array([centre, gain, low, high], np.float64)
        if not isinstance(stage, FeatureStage) or not np.isfinite(vectors).all() or stage.inputs % len(low):
            raise ValueError("the features do not fit the channels")
        encoding = _int16_encoding(centre, gain)
        names = tuple(map(str, fields["names"]))
        return cls(encoding, stage, low, high, names, str(fields["description"]), bool(fields["streams"]))


def encoding_for(windows: Array) -> Encoding:
    """`windows` are samples x readings x channels. Whole numbers that int16 has room for pass as they are."""
    readings = windows.reshape(-1, windows.shape[2])
    low, high = readings.min(axis=0).astype(np.float64), readings.max(axis=0).astype(np.float64)
    whole = readings.dtype.kind in "iu" or not any((readings[block] % 1).any() for block in row_blocks(*readings.shape))
    # A signed converter ends where int16 does, but an unsigned one goes on beyond it.
    lacks_room = HEADROOM * high.max() > INT16_RANGE[1] if low.min() >= 0 else low.max() > 0.75 * INT16_RANGE[1]
    if whole and INT16_RANGE[0] <= low.min() and high.max() <= INT16_RANGE[1] and not lacks_room:
        return _int16_encoding(np.zeros(len(low)), np.ones(len(low)))
    scaled = scaled_encoding(low, high)
    some = windows[spread(len(windows), BLOCK_VALUES // windows[0].size + 100)].astype(np.float64)
    steps = np.abs(np.diff(some, axis=1)).sum(axis=1) / max(windows.shape[1] - 1, 1)
    quiet = [np.quantile(own[own > 0], QUIET_SHARE) if own.any() else np.nan for own in steps.T]
    gain = np.fmin(scaled.gain, 1.0 if whole else CODES_PER_STEP / np.array(quiet))
    return _int16_encoding(np.rint(scaled.centre) if whole else scaled.centre, gain)


def scaled_encoding(low: Array, high: Array) -> Encoding:
    centre = np.where((low <= 0) & (high >= 0), 0, (low + high) / 2).astype(np.float32)
    reach = np.maximum(high - centre, centre - low)
    return _int16_encoding(
        centre, INT16_RANGE[1] / HEADROOM / np.where(reach > 0, reach, np.maximum(np.abs(centre), 1))
    )


def _int16_encoding(centre: Array, gain: Array) -> Encoding:
    return Encoding(np.dtype("<i2"), *INT16_RANGE, centre.astype(np.float32), gain.astype(np.float32))
