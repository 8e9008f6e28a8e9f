"""A word, a knock or a bark as a fixed number of slices, wherever it lies in the window and however loud it is."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage
from mlptool_trainer.features.stages.average import MOST_FRAMES, SHARE_BITS

# In the spectrum's steps, of which 16 double the power.
DEEPEST = 213  # 40 dB below the peak. Anything fainter is the room's or the microphone's, and not the sound's.
MARGIN = 16  # steady noise seldom rises 3 dB above its own mean

POINTS = 4  # frames that are added up in a slice
MOST_SLICES = 16
MOST_INPUTS = 1 << 14


@dataclass(frozen=True, eq=False)
class SlicesStage(Stage):
    """Takes each frame's log bands, and gives the first slice's bands, then the second's.

    A frame weighs as much as its bands stand out from their means over the window, and every slice has the same share
    of the whole weight. So silence and steady noise take up no slices, and no threshold says where a word begins.
    docs/internals/features.md bounds the numbers."""

    kind = "slices"

    frames: int
    width: int  # bands of one frame
    slices: int
    share: int  # 1 / frames, with SHARE_BITS of fraction
    keeps_level: int  # 0 or 1

    def __post_init__(self) -> None:
        if not 1 <= self.frames <= MOST_FRAMES or self.share != (1 << SHARE_BITS) // self.frames:
            raise ValueError("the share is not that of one frame")
        if self.keeps_level not in (0, 1):
            raise ValueError("the level is either kept or not")
        if not 1 <= self.slices <= min(MOST_SLICES, self.frames) or not 1 <= self.inputs <= MOST_INPUTS:
            raise ValueError("there are too many slices or bands")

    @classmethod
    def over(cls, frames: int, width: int, slices: int, keeps_level: bool = False) -> "SlicesStage":
        return cls(frames, width, slices, (1 << SHARE_BITS) // frames, int(keeps_level))

    @property
    def inputs(self) -> int:
        return self.frames * self.width

    @property
    def outputs(self) -> int:
        return self.slices * self.width

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE if self.keeps_level else (0, POINTS * DEEPEST)

    @property
    def operations(self) -> int:
        return 6 * self.inputs + 3 * POINTS * self.outputs

    @property
    def branching(self) -> int:
        return 4 * self.inputs + POINTS * self.outputs + 4 * self.frames

    @property
    def scratch_words(self) -> int:
        """Each frame's weight."""
        return self.frames

    def run(self, values: Array) -> Array:
        count, points = len(values), POINTS * self.slices
        floor = values.max(axis=1, keepdims=True).astype(np.int32) - DEEPEST
        heights = np.maximum(values - floor, 0).reshape(count, self.frames, self.width)
        usual = (heights.sum(axis=1, keepdims=True, dtype=np.int32) * self.share >> SHARE_BITS) + MARGIN
        weights = np.maximum(heights - usual, 0).sum(axis=2) + 1  # if nothing stands out, all frames weigh the same
        # Point k lies (2k + 1) / (2 * points) of the way through the weight. Both sides are multiplied out.
        reached = weights.cumsum(axis=1)
        marks = reached[:, -1:] * np.arange(1, 2 * points, 2)
        frames = np.count_nonzero(2 * points * reached[:, None, :] <= marks[:, :, None], axis=2)
        chosen = heights[np.arange(count)[:, None], frames].reshape(count, self.slices, POINTS, self.width)
        sums = chosen.sum(axis=2).reshape(count, self.outputs)
        return np.asarray(floor + sums // POINTS if self.keeps_level else sums, np.int16)
