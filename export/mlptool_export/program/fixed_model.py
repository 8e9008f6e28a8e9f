"""The integer model: an encoding, a list of stages and a task. Every board must match its `run` bit for bit."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_export.program.dense import DenseStage
from mlptool_export.program.detector import USUAL_SENSITIVITY, Detector
from mlptool_export.program.distance import DistanceStage
from mlptool_export.program.learning import CopyStage, LearningRule
from mlptool_export.program.lowering import lower
from mlptool_export.program.operations import Buffer, Program, any_before
from mlptool_export.program.pooling import PoolingStage
from mlptool_export.program.stream import StreamShape
from mlptool_trainer.arrays import Array, row_blocks, samples_of_length
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import FeatureStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import NumberFormat
from mlptool_trainer.model.task import Task
from mlptool_trainer.wording import counted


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
        self.program.check()
        if self.sample_length % len(self.encoding.gain) or len(self.score_scale) != self.output_count:
            raise ValueError("the encoding or the units do not fit the stages")

    def __repr__(self) -> str:
        return f"<FixedModel {self.title}>"

    @property
    def title(self) -> str:
        """Such as "64-32-10 in Q15". An anomaly detector has no weights, and so no format."""
        if not self.model.layers:
            return f"Anomaly detector of {counted(self.model.sizes[0], 'feature')}"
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

    @cached_property
    def program(self) -> Program:
        """What numpy, C, MicroPython, the planner and the bounds on memory and time all follow."""
        front_end = self.model.front_end
        channels = front_end.channels if front_end else self.sample_length // self.model.sample_format.window
        readings = Buffer("input", channels, self.sample_length // channels, period=1, dtype=self.input_dtype.name)
        return lower(self.stages, readings, self.learning)

    @property
    def layers(self) -> tuple[DenseStage, ...]:
        """The dense stages alone."""
        return tuple(each.stage for each in self.program.operations if isinstance(each.stage, DenseStage))

    @property
    def features(self) -> FeatureStage | None:
        return self.stages[0] if isinstance(self.stages[0], FeatureStage) else None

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
        readings, front_end = self.program.input, self.model.front_end
        is_signal = readings.positions > 1 and (front_end is None or front_end.streams)
        if not is_signal or len(self.channel_encoding.gain) != readings.width:
            return None
        return StreamShape(self.program, self.model.sample_format.step, self.model.event_rule is not None)

    @cached_property
    def detector(self) -> Detector | None:
        """None unless it classifies a stream."""
        if self.stream is None or (rule := self.model.event_rule) is None:
            return None
        return Detector.of(rule, float(self.score_scale[0]), None if self.layers else self.distance)

    @property
    def part_numbers(self) -> int:
        """The numbers in each part, if a board is sent its samples in parts for a stream; else 0."""
        return self.stream.part_numbers if self.stream and self.stream.saves_memory else 0

    @property
    def network(self) -> "FixedModel":
        """What takes `model.network_inputs`: the same without front end, time-delay layers and distance stage."""
        model, encoding = self.model.network, self.encoding
        pooled = next((number for number, each in enumerate(self.stages, 1) if isinstance(each, PoolingStage)), 0)
        first, *others = (stage for stage in self.stages[pooled:] if stage not in (self.features, self.distance))
        if self.model.front_end:
            count = len(self.model.time_delay.layers) if self.model.time_delay else 0
            *sliding, dense = self.layers[: count + 1]
            first = replace(dense, clamps_inputs=True)
            encoding = Encoding.in_steps(dense.inputs, *dense.input_range, sliding[-1].step if sliding else 1)
        elif not self.distance:
            return self
        scale, offset = (each[: model.output_count] for each in (self.score_scale, self.score_offset))
        return FixedModel(model, self.format, encoding, (first, *others), model.task, scale, offset)

    @property
    def look_length(self) -> int:
        """The scores, and what a board that learns keeps with them."""
        return self.program.output.size

    @property
    def parameter_bytes(self) -> int:
        return sum(each.stage.parameter_bytes for each in self.program.operations)

    @property
    def widest(self) -> int:
        """The most numbers that one sample is at any point."""
        return max(buffer.size for buffer in self.program.buffers)

    def encode(self, x: ArrayLike) -> Array:
        """Raw readings as the board takes them. Values beyond the input type saturate."""
        return self.encoding.encode(self._samples(x))

    def encode_readings(self, readings: Array) -> Array:
        """The same for a stream, with a row for each reading."""
        encoded, encoding = np.empty(readings.shape, self.input_dtype), self.channel_encoding
        for block in row_blocks(*readings.shape):
            encoded[block] = encoding.encode(readings[block])
        return encoded

    def run(self, inputs: ArrayLike) -> Array:
        """The int16 scores for encoded samples."""
        samples = self.checked(inputs)
        rows = samples.reshape(-1, self.sample_length)
        scores = np.empty((len(rows), self.output_count), np.int16)
        for block in row_blocks(len(rows), self.widest):
            scores[block] = self.look(rows[block])[0]
        return scores.reshape(*samples.shape[:-1], self.output_count)

    def run_stream(self, readings: ArrayLike) -> Array:
        """The scores of each answer of a stream that takes these encoded readings, of one row each."""
        if self.stream is None:
            raise MlptoolError("this model takes no stream, since its samples are not windows of a signal")
        numbers = self._typed(samples_of_length(readings, self.stream.channels)).reshape(1, -1)
        if numbers.size < self.sample_length:
            return np.empty((0, self.output_count), np.int16)
        outputs = self.program.run(numbers, self.stream.step)[self.program.output]
        return outputs.reshape(-1, self.look_length)[:, : self.output_count]

    def events(self, readings: ArrayLike, sensitivity: int = USUAL_SENSITIVITY) -> list[tuple[int, int]]:
        """What `model_listen` reports for these encoded readings: the readings so far, and the label's index."""
        if self.stream is None or self.detector is None:
            raise MlptoolError("this model reports no events, since it does not classify the windows of a signal")
        found = self.detector.detect(self.run_stream(readings), sensitivity)
        return [(self.stream.window + answer * self.stream.step, label) for answer, label in found]

    def look(self, rows: Array) -> tuple[Array, Array]:
        """The scores, and what lessons are learned from."""
        outputs = self.program.run(rows)[self.program.output]
        return outputs[:, : self.output_count], outputs[:, self.output_count :]

    def decode(self, scores: ArrayLike) -> Array:
        """Floats that compare with `model.outputs(x)`."""
        return np.asarray(np.asarray(scores) * self.score_scale + self.score_offset)

    def saturates(self, x: ArrayLike) -> Array:
        """For each raw sample, whether it lies so far out that the integers stop following the float model."""
        rows = self._samples(x).reshape(-1, self.sample_length)
        found = np.empty(len(rows), bool)
        for block in row_blocks(len(rows), self.widest):
            inputs, beyond = self.encoding.encode(rows[block]), self.encoding.saturates(rows[block])
            found[block] = self._saturates(inputs, beyond[:, None], step=1)[:, 0]
        return found

    def stream_saturates(self, readings: Array) -> Array:
        """The same for each answer of a stream of raw readings, which is far faster than for each of its windows."""
        assert self.stream
        window, step, encoding = self.stream.window, self.stream.step, self.channel_encoding
        if len(readings) < window:
            return np.empty(0, bool)
        flags = np.concatenate([encoding.saturates(readings[block]) for block in row_blocks(*readings.shape)])
        beyond = any_before(flags[None], np.arange(window, len(readings) + 1, step), window)
        return np.asarray(self._saturates(self.encode_readings(readings).reshape(1, -1), beyond, step)[0])

    def _saturates(self, inputs: Array, beyond_encoding: Array, step: int) -> Array:
        found, values = self.program.saturates(inputs, step)
        found |= beyond_encoding
        if self.distance:  # there is no harm in it where the sample is known to be far
            scores = values[self.program.output].reshape(*found.shape, -1)[..., : self.output_count]
            found &= scores.argmax(axis=2) < self.distance.classes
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
        checksum = zlib.crc32(np.array([each.stride for each in self.program.sliding], "<i4").tobytes(), checksum)
        for stage in (each.stage for each in self.program.operations if not isinstance(each.stage, CopyStage)):
            checksum = zlib.crc32(stage.kind.encode(), checksum)
            for values in map(np.asarray, stage.constants().values()):
                if values.dtype.kind in "iu":  # a stage's floats and names only describe it
                    checksum = zlib.crc32(values.astype("<i4").tobytes(), checksum)
        return zlib.crc32(json.dumps(self.learning.record()).encode(), checksum) if self.learning else checksum

    def _samples(self, x: ArrayLike) -> Array:
        return self.model.samples(x)

    def checked(self, inputs: ArrayLike) -> Array:
        return self._typed(samples_of_length(inputs, self.sample_length))

    def _typed(self, values: Array) -> Array:
        if values.dtype == self.input_dtype:
            return values
        limits = np.iinfo(self.input_dtype)
        if values.dtype.kind == "f" or (values.size and not limits.min <= values.min() <= values.max() <= limits.max):
            raise MlptoolError(f"run takes {self.input_dtype.name} inputs: pass raw features through encode first")
        return values.astype(self.input_dtype)


def differences(expected: Array, scores: Array, best: Array) -> Array:
    return np.asarray((scores != expected).any(axis=1) | (best != expected.argmax(axis=1)))
