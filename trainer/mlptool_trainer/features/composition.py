"""The stages that are made of others: one stage sliding along time, the same with pooling, and branches side by side.

They only describe. An export lowers them to a list of operations, so they have no C and no MicroPython of their own."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import Stage


@dataclass(frozen=True, eq=False)
class SlidingStage(Stage):
    """Runs `per_frame` on each frame of a window, and gives all results, oldest first.

    The last frame ends with the window. So when the window slides on by whole hops, a stream keeps the results that it
    has and computes only the new frames. Around a dense layer, this is a time-delay layer: the window is then the
    results of the sliding stage before, and each of those counts as one reading."""

    kind = "sliding"

    per_frame: Stage  # takes one frame: its readings in order, each with all channels
    window: int  # readings
    channels: int
    hop: int  # readings from one frame's start to the next

    def __post_init__(self) -> None:
        if self.per_frame.inputs % self.channels or not 0 < self.frame <= self.window or self.hop < 1:
            raise ValueError("the frames do not fit the window")

    @property
    def frame(self) -> int:
        """Readings in one frame."""
        return self.per_frame.inputs // self.channels

    @property
    def frames(self) -> int:
        return frame_count(self.window, self.frame, self.hop)

    @property
    def inputs(self) -> int:
        return self.window * self.channels

    @property
    def outputs(self) -> int:
        return self.frames * self.per_frame.outputs

    @property
    def output_range(self) -> tuple[int, int]:
        return self.per_frame.output_range

    @property
    def operations(self) -> int:
        return self.frames * self.per_frame.operations

    def run(self, values: Array) -> Array:
        starts = (self.window - self.frame - self.hop * np.arange(self.frames)[::-1]) * self.channels
        frames = values[:, starts[:, None] + np.arange(self.per_frame.inputs)]
        return self.per_frame.run_in_order(frames).reshape(len(values), self.outputs)


@dataclass(frozen=True, eq=False)
class FramedStage(Stage):
    """A sliding stage, and `pooling` on all its results."""

    kind = "framed"

    per_frame: Stage
    pooling: Stage
    window: int
    channels: int
    hop: int

    def __post_init__(self) -> None:
        if self.pooling.inputs != self.sliding.outputs:
            raise ValueError("the pooling does not take the frames' results")

    @property
    def sliding(self) -> SlidingStage:
        return SlidingStage(self.per_frame, self.window, self.channels, self.hop)

    @property
    def frames(self) -> int:
        return self.sliding.frames

    @property
    def inputs(self) -> int:
        return self.window * self.channels

    @property
    def outputs(self) -> int:
        return self.pooling.outputs

    @property
    def output_range(self) -> tuple[int, int]:
        return self.pooling.output_range

    @property
    def operations(self) -> int:
        return self.sliding.operations + self.pooling.operations

    def run(self, values: Array) -> Array:
        return self.pooling.run(self.run_frames(values))

    def run_frames(self, values: Array) -> Array:
        """What the pooling takes."""
        return self.sliding.run(values)


@dataclass(frozen=True, eq=False)
class FeatureStage(Stage):
    """Every branch sees all of the inputs. Their outputs, side by side, go through `finish`."""

    kind = "features"

    branches: tuple[Stage, ...]
    finish: Stage

    def __post_init__(self) -> None:
        if len({branch.inputs for branch in self.branches}) != 1:
            raise ValueError("the branches take different samples")
        if self.finish.inputs != sum(branch.outputs for branch in self.branches):
            raise ValueError("the last stage does not take the branches' outputs")

    @property
    def inputs(self) -> int:
        return self.branches[0].inputs

    @property
    def outputs(self) -> int:
        return self.finish.outputs

    @property
    def output_range(self) -> tuple[int, int]:
        return self.finish.output_range

    @property
    def operations(self) -> int:
        return sum(stage.operations for stage in (*self.branches, self.finish))

    def run(self, values: Array) -> Array:
        return self.finish.run(np.hstack([branch.run(values) for branch in self.branches]))


def frame_count(window: int, frame: int, hop: int) -> int:
    return (window - frame) // hop + 1


def usual_hop(window: int, frame: int, step: int) -> int:
    """About half a frame; and if that can be had, a divisor of the step, so that a stream answers at every step."""
    if frame == window:
        return step
    divisors = [hop for hop in range(frame // 3, 3 * frame // 4 + 1) if hop and step % hop == 0]
    return min(divisors, key=lambda hop: abs(2 * hop - frame), default=frame // 2)
