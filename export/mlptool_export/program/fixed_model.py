"""The integer model: an encoding, a list of stages and a task. Every board must match its `run` bit for bit."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_export.program.dense import DenseStage
from mlptool_export.program.distance import DistanceStage
from mlptool_export.program.learning import LearningRule
from mlptool_export.program.stream import StreamShape
from mlptool_trainer.arrays import Array, row_blocks, samples_of_length
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import FeatureStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE, Stage
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import NumberFormat
from mlptool_trainer.model.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class FixedModel:
    model: Model  # the float model that it stands for, which also says how users' files are read
    format: NumberFormat
    encoding: Encoding
    stages: tuple[Stage, ...]
    task: Task
    score_scale: Array  # scores * score_scale + score_offset are the float model's outputs
    score_offset: Array
    learning: LearningRule | None = None  # how a board goes on learning

    def __post_init__(self) -> None:
        """Each stage must be safe for all that can reach it, which is what proves the whole model safe."""
        first, limits = self.stages[0], np.iinfo(self.input_dtype)
        takes_bytes = isinstance(first, DenseStage | DistanceStage) and bool(first.byte_inputs)
        if takes_bytes != (self.input_dtype == np.uint8) or not _accepts(first, (limits.min, limits.max)):
            raise ValueError("the first stage does not take the model's input type")
        if self.distance and (self.distance.inputs, self.distance.network_outputs) != self._network_shape():
            raise ValueError("the distance stage does not fit the network")
        for before, stage in pairwise(self._chain):
            if stage.inputs != before.outputs or not _accepts(stage, before.output_range):
                raise ValueError(f"a {stage.kind} stage cannot take what the {before.kind} stage before it gives")
        if self.sample_length % len(self.encoding.gain) or len(self.score_scale) != self.output_count:
            raise ValueError("the encoding or the units do not fit the stages")

    def __repr__(self) -> str:
        return f"<FixedModel {self.title}>"

    @property
    def title(self) -> str:
        """Such as "64-32-10 in Q15"."""
        return f"{self.model.shape_text} in {self.format.name.upper()}"

    @property
    def sample_length(self) -> int:
        return self.stages[0].inputs

    @property
    def output_count(self) -> int:
        return self.stages[-1].outputs

    @property
    def input_dtype(self) -> np.dtype[Any]:
        return self.encoding.dtype

    @property
    def layers(self) -> tuple[DenseStage, ...]:
        """The dense stages alone."""
        return tuple(stage for stage in self.stages if isinstance(stage, DenseStage))

    @property
    def features(self) -> FeatureStage | None:
        return self.stages[0] if isinstance(self.stages[0], FeatureStage) else None

    @property
    def _chain(self) -> tuple[Stage, ...]:
        """The stages that each feed the next: all but the distance."""
        return self.stages[:-1] if self.distance else self.stages

    @property
    def after_features(self) -> tuple[Stage, ...]:
        """The chain of stages from the features to the classes' scores."""
        return self._chain[1:] if self.features else self._chain

    @property
    def distance(self) -> DistanceStage | None:
        """It stands beside the network: it takes the same inputs, and adds a last score."""
        return self.stages[-1] if isinstance(self.stages[-1], DistanceStage) else None

    @property
    def channel_encoding(self) -> Encoding:
        """The encoding in its shortest form: for one reading, if all readings of a window are treated alike."""
        if self.model.front_end:
            return self.encoding
        return self.encoding.per_channel(self.sample_length // self.model.sample_format.window)

    @cached_property
    def stream(self) -> StreamShape | None:
        """None unless its samples are windows of a signal."""
        form, front_end = self.model.sample_format, self.model.front_end
        window = self.sample_length // front_end.channels if front_end else form.window
        channels = self.sample_length // window
        if window == 1 or (front_end and not front_end.streams) or len(self.channel_encoding.gain) != channels:
            return None
        return StreamShape(window, channels, form.step, self.input_dtype.itemsize, self.features)

    @property
    def part_numbers(self) -> int:
        """The numbers in each part, if a board is sent its samples in parts for a stream; else 0."""
        return self.stream.part_numbers if self.stream and self.stream.saves_memory else 0

    @property
    def network(self) -> "FixedModel":
        """The same without its front end, so that it takes the features, and without a distance stage."""
        model, (first, *others), encoding = self.model.network, self.after_features, self.encoding
        if self.model.front_end:
            first = replace(self.layers[0], clamps_inputs=True)
            encoding = Encoding.unchanged(first.inputs, *first.input_range)
        elif not self.distance:
            return self
        scale, offset = (each[: model.output_count] for each in (self.score_scale, self.score_offset))
        return FixedModel(model, self.format, encoding, (first, *others), model.task, scale, offset)

    @property
    def look_length(self) -> int:
        """The scores, and what a board that learns keeps with them."""
        return self.output_count + (self.learning.seen if self.learning else 0)

    @property
    def parameter_bytes(self) -> int:
        return sum(stage.parameter_bytes for stage in self.stages)

    @property
    def widest(self) -> int:
        """The most numbers that one sample is at any point."""
        return max(self.sample_length, *(stage.outputs for stage in self.stages))

    def encode(self, x: ArrayLike) -> Array:
        """Raw readings as the board takes them. Values beyond the input type saturate."""
        return self.encoding.encode(self._samples(x))

    def run(self, inputs: ArrayLike) -> Array:
        """The int16 scores for encoded samples."""
        samples = self.checked(inputs)
        rows = samples.reshape(-1, self.sample_length)
        scores = np.empty((len(rows), self.output_count), np.int16)
        for block in row_blocks(len(rows), self.widest):
            scores[block] = self.trace(rows[block])[-1]
        return scores.reshape(*samples.shape[:-1], self.output_count)

    def trace(self, rows: Array) -> list[Array]:
        """Every stage's outputs."""
        values = [rows]
        for stage in self._chain:
            values.append(stage.run(values[-1]))
        if self.distance:
            values.append(self.distance.run(values[bool(self.features)], values[-1] if self.layers else None))
        return values[1:]

    def look(self, rows: Array) -> tuple[Array, Array]:
        """The scores, and what lessons are learned from: the inputs of the last layer, or else of the distance."""
        values = [rows, *self.trace(rows)]
        return values[-1], values[self.stages.index(self.layers[-1]) if self.layers else -2]

    def decode(self, scores: ArrayLike) -> Array:
        """Floats that compare with `model.outputs(x)`."""
        return np.asarray(np.asarray(scores) * self.score_scale + self.score_offset)

    def saturates(self, x: ArrayLike) -> Array:
        """For each raw sample, whether it lies so far out that the integers stop following the float model."""
        rows = self._samples(x).reshape(-1, self.sample_length)
        found = np.empty(len(rows), bool)
        for block in row_blocks(len(rows), self.widest):
            found[block], values = self.encoding.saturates(rows[block]), self.encoding.encode(rows[block])
            for stage in self._chain:
                found[block] |= stage.saturates(values)
                values = stage.run(values)
            if self.distance and found[block].any():  # there is no harm in it where the sample is known to be far
                found[block] &= self.run(self.encode(rows[block])).argmax(axis=1) < self.distance.classes
        return found

    def rounds(self, x: Array) -> Array:
        """For each row of raw readings, whether it has fractions although the model takes whole numbers."""
        found = np.zeros(len(x), bool)
        if self.encoding.is_raw and x.dtype.kind == "f":
            for block in row_blocks(len(x), self.sample_length):
                found[block] = (x[block] % 1).any(axis=1)
        return found

    def mismatches(self, inputs: Array, scores: Array, best: Array) -> Array:
        """For each encoded sample, whether a board's scores or its choice of the best differ from the host's."""
        return differences(self.run(inputs), scores, best)

    @cached_property
    def fingerprint(self) -> int:
        """A 32-bit hash of all that decides an answer: the encoding, the stages, the units and the labels."""
        encoding = self.encoding
        checksum = zlib.crc32(json.dumps([encoding.dtype.name, self.task.to_json()]).encode())
        numbers = [encoding.low, encoding.high, encoding.centre, encoding.gain, self.score_scale, self.score_offset]
        for values in numbers:
            checksum = zlib.crc32(np.asarray(values, "<f4").tobytes(), checksum)  # as a board holds them
        hops = [framed.hop for framed in self.features.framed] if self.features else []
        checksum = zlib.crc32(np.array(hops, "<i4").tobytes(), checksum)
        for stage in (leaf for each in self.stages for leaf in each.leaves()):
            checksum = zlib.crc32(stage.kind.encode(), checksum)
            for values in map(np.asarray, stage.constants().values()):
                if values.dtype.kind in "iu":  # a stage's floats and names only describe it
                    checksum = zlib.crc32(values.astype("<i4").tobytes(), checksum)
        return zlib.crc32(json.dumps(self.learning.record()).encode(), checksum) if self.learning else checksum

    def _network_shape(self) -> tuple[int, int]:
        """Its inputs and its classes. With no network, the distance stage has one class."""
        inputs = self.features.outputs if self.features else self.sample_length
        return inputs, self.after_features[-1].outputs if self.after_features else 1

    def _samples(self, x: ArrayLike) -> Array:
        if self.model.sample_format.is_drawing:
            return self.model.samples(x)
        return samples_of_length(x, self.sample_length)

    def checked(self, inputs: ArrayLike) -> Array:
        values = samples_of_length(inputs, self.sample_length)
        if values.dtype == self.input_dtype:
            return values
        limits = np.iinfo(self.input_dtype)
        if values.dtype.kind == "f" or (values.size and not limits.min <= values.min() <= values.max() <= limits.max):
            raise MlptoolError(f"run takes {self.input_dtype.name} inputs: pass raw features through encode first")
        return values.astype(self.input_dtype)


def differences(expected: Array, scores: Array, best: Array) -> Array:
    return np.asarray((scores != expected).any(axis=1) | (best != expected.argmax(axis=1)))


def _accepts(stage: Stage, given: tuple[int, int]) -> bool:
    low, high = INT16_RANGE if isinstance(stage, DenseStage) and stage.clamps_inputs else stage.input_range
    return low <= given[0] and given[1] <= high
