"""A model as a list of operations on named buffers, and that list run in numpy. See docs/internals/architecture.md.

Time is counted in readings, backward from the end of a window: the last run of every operation ends there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.features.stage import Stage


@dataclass(frozen=True, eq=False)
class Buffer:
    name: str
    width: int  # numbers at one position in time
    positions: int = 1  # in one sample
    period: int = 0  # readings from one position to the next; 0 if it is written once for each answer
    dtype: str = "int16"

    @property
    def size(self) -> int:
        return self.width * self.positions

    @property
    def item_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize


@dataclass(frozen=True, eq=False)
class Operation:
    """Each run reads the latest `span` positions of its source, and writes at one position of its destination."""

    number: int  # in the list, from 1
    stage: Stage
    source: Buffer
    destination: Buffer
    at: int  # the place of its outputs among the destination's numbers
    stride: int  # positions of the source from one run to the next; 0 if it runs once, on all of them
    state: Buffer | None
    section: int  # operations that run once are compiled together if this is the same

    @property
    def span(self) -> int:
        return self.stage.inputs // self.source.width

    @property
    def runs(self) -> int:
        """For one sample."""
        return self.destination.positions

    @property
    def starts(self) -> range:
        """For each run, the place of its first input among the source's numbers."""
        last, hop = self.source.size - self.stage.inputs, self.stride * self.source.width or 1
        return range(last - (self.runs - 1) * hop, last + 1, hop)

    @property
    def buffers(self) -> list[Buffer]:
        return [self.source, self.destination, *filter(None, [self.state])]

    def frames(self, source: Array, starts: range | Array) -> Array:
        """The inputs as (sample, run, input), from a row of the source's numbers for each sample."""
        if source.shape[1] == self.stage.inputs:
            return source[:, None]
        return np.asarray(sliding_window_view(source, self.stage.inputs, axis=1)[:, starts])


@dataclass(frozen=True, eq=False)
class Routine:
    """Operations that are one function in C. No two routines need their stack at the same time."""

    operations: tuple[Operation, ...]
    parameters: tuple[Buffer, ...]  # all its buffers but those that nothing else uses

    @property
    def runs(self) -> int:
        return self.operations[0].runs

    def writes(self, buffer: Buffer) -> bool:
        return any(buffer in (each.destination, each.state) for each in self.operations)


@dataclass(frozen=True, eq=False)
class Program:
    operations: tuple[Operation, ...]

    @property
    def input(self) -> Buffer:
        return self.operations[0].source

    @property
    def output(self) -> Buffer:
        """The scores, and after them what a board that learns keeps."""
        return self.operations[-1].destination

    @cached_property
    def buffers(self) -> list[Buffer]:
        return _unique([self.input, self.output, *(buffer for each in self.operations for buffer in each.buffers)])

    @property
    def sliding(self) -> list[Operation]:
        return [each for each in self.operations if each.stride]

    @property
    def states(self) -> list[Buffer]:
        return [each.state for each in self.operations if each.state]

    @property
    def histories(self) -> list[Buffer]:
        """What the sliding operations write."""
        return [each.destination for each in self.sliding]

    @cached_property
    def finish(self) -> Routine:
        """All that runs once for each answer, after the sliding operations."""
        return self._routine(each for each in self.operations if not each.stride)

    @cached_property
    def routines(self) -> list[Routine]:
        """One for each sliding operation, and then the sections of `finish`."""
        sections = [list(section) for _, section in groupby(self.finish.operations, lambda each: each.section)]
        return [self._routine(operations) for operations in (*([each] for each in self.sliding), *sections)]

    @property
    def handed_on(self) -> list[Buffer]:
        """From one section of `finish` to a later one."""
        used = (buffer for routine in self.routines[len(self.sliding) :] for buffer in routine.parameters)
        return [buffer for buffer in _unique(used) if buffer not in self.finish.parameters]

    @property
    def is_one_call(self) -> bool:
        """Whether a single routine goes from the input to the output, and needs nothing else."""
        return len(self.routines) == 1 and not self.states

    def check(self) -> None:
        """Each operation must be safe for all that can reach it, which is what proves the whole model safe."""
        limits = np.iinfo(self.input.dtype)
        ranges = {self.input: (int(limits.min), int(limits.max))}
        for each in self.operations:
            stage, (low, high) = each.stage, ranges[each.source]
            is_safe = stage.safe_range[0] <= low and high <= stage.safe_range[1]
            if not is_safe or stage.takes_bytes != (each.source.item_bytes == 1):
                raise ValueError(f"a {stage.kind} stage cannot take all that {each.source.name} may hold")
            ends = (*ranges.get(each.destination, ()), *stage.output_range)
            ranges[each.destination] = min(ends), max(ends)

    def saturates(self, readings: Array, step: int = 1) -> tuple[Array, dict[Buffer, Array]]:
        """For each row and each of its answers, whether an operation saturated for it; and what `run` gives."""
        answers = self._answers(readings, step)
        found = np.zeros((len(readings), len(answers)), bool)
        flags: dict[Operation, list[Array]] = {each: [] for each in self.operations}

        def watch(each: Operation, frames: Array) -> None:
            rows = frames[..., : each.stage.inputs].reshape(-1, each.stage.inputs)
            flags[each].append(each.stage.saturates(rows).reshape(frames.shape[:2]))

        values = self.run(readings, step, watch)
        for each, blocks in flags.items():
            ends = _run_times(each.destination, answers).searchsorted(answers, "right")
            found |= any_before(np.hstack(blocks), ends, each.runs)
        return found, values

    def run(
        self, readings: Array, step: int = 1, watch: Callable[[Operation, Array], None] | None = None
    ) -> dict[Buffer, Array]:
        """What each buffer gets, as a row for each row of readings, with the oldest position first.

        A row is one sample; or it is a stream, which is answered when a window is full and every `step` readings after
        that. An operation runs once at each position that lies within the window of an answer. `watch` sees the
        inputs of all runs, in their order."""
        count, values, answers = len(readings), {self.input: readings}, self._answers(readings, step)
        times: dict[Buffer, Array] = {}  # the readings that have come when each position is written
        for each in self.operations:
            stage, source, destination = each.stage, each.source, each.destination
            when = times[destination] = _run_times(destination, answers)
            latest = when if source is self.input else times[source].searchsorted(when, "right")
            starts = (latest - each.span) * source.width
            if destination not in values:
                values[destination] = np.empty((count, len(when) * destination.width), np.int16)
            outputs = values[destination].reshape(count, len(when), -1)[..., each.at : each.at + stage.outputs]
            state = np.zeros((count, stage.state_words), np.int32)
            for block in row_blocks(len(when), count * stage.inputs):
                frames = each.frames(values[source], starts[block])
                if stage.amended:
                    frames = np.concatenate([frames, outputs[:, block, : stage.amended]], axis=2)
                outputs[:, block] = stage.run_in_order(frames, state)
                if watch:
                    watch(each, frames)
        return values

    def _answers(self, readings: Array, step: int) -> Array:
        """The readings that have come by each."""
        return np.arange(self.input.positions, readings.shape[1] // self.input.width + 1, step)

    def _routine(self, members: Iterable[Operation]) -> Routine:
        own = tuple(members)
        others = {buffer for each in self.operations if each not in own for buffer in each.buffers}
        shared = others | {self.input, self.output, *self.states}
        used = _unique(buffer for each in own for buffer in each.buffers if buffer in shared)
        return Routine(own, tuple(sorted(used, key=lambda buffer: buffer is not self.input)))


def any_before(flags: Array, ends: Array, count: int) -> Array:
    """For each row of flags and each end, whether one of the `count` flags before that end is set."""
    if not flags.any():
        return np.zeros((len(flags), len(ends)), bool)
    totals = np.pad(flags.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    return np.asarray(totals[:, ends] > totals[:, ends - count])


def _run_times(buffer: Buffer, answers: Array) -> Array:
    if not buffer.period:
        return answers
    return np.unique(answers[:, None] - buffer.period * np.arange(buffer.positions))


def _unique(buffers: Iterable[Buffer]) -> list[Buffer]:
    return list(dict.fromkeys(buffers))
