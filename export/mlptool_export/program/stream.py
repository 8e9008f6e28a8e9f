"""How a program takes one reading at a time.

Of each buffer, a stream keeps as many of the latest positions as its readers span. Every `hop` readings it runs the
sliding operations that are due, and every `step` readings it finishes as `predict` does."""

import math
from dataclasses import dataclass

from mlptool_export.program.operations import Buffer, Operation, Program

COUNTER_BYTES = 12  # two counters, and padding before them
DETECTOR_BYTES = 12
PART_NUMBERS = 64  # about so many travel in one line, when a sample is sent in parts


@dataclass(frozen=True)
class StreamShape:
    program: Program
    usual_step: int  # as the training data had it
    has_events: bool

    @property
    def window(self) -> int:
        return self.program.input.positions

    @property
    def channels(self) -> int:
        return self.program.input.width

    @property
    def hop(self) -> int:
        return math.gcd(*(buffer.period for buffer in self.program.histories)) or self.usual_step

    @property
    def step(self) -> int:
        """Readings from one answer to the next. Results can be kept only if it is a multiple of every period."""
        shortest = math.lcm(*(buffer.period for buffer in self.program.histories))
        return max(round(self.usual_step / shortest), 1) * shortest

    @property
    def first_hop(self) -> int:
        """The first hop is cut short, so that a later one ends just where the first window does."""
        return (self.window - 1) % self.hop + 1

    @property
    def hops_in_window(self) -> int:
        return -(-self.window // self.hop)

    def hops_between(self, operation: Operation) -> int:
        """From one run of a sliding operation to the next."""
        return operation.destination.period // self.hop

    def runs_in_step(self, operation: Operation) -> int:
        """Of a sliding operation. It leaves out positions that lie in no answer's window."""
        return min(operation.runs, self.step // operation.destination.period)

    @property
    def counted(self) -> list[Operation]:
        """Those that do not run at every hop. In C each has a counter, since small cores cannot divide."""
        return [each for each in self.program.sliding if self.hops_between(each) > 1]

    @property
    def kept(self) -> dict[Buffer, int]:
        """How many numbers it keeps of each buffer that outlasts a hop."""
        program = self.program
        return {
            buffer: max(each.stage.inputs for each in program.operations if each.source is buffer)
            for buffer in (program.input, *program.histories)
        } | {buffer: buffer.size for buffer in program.states}

    @property
    def kept_readings(self) -> int:
        return self.kept[self.program.input] // self.channels

    @property
    def state_bytes(self) -> int:
        buffers = sum(count * buffer.item_bytes for buffer, count in self.kept.items())
        return buffers + COUNTER_BYTES + 4 * len(self.counted) + DETECTOR_BYTES * self.has_events

    @property
    def part_numbers(self) -> int:
        """Whole readings."""
        return max(PART_NUMBERS // self.channels, 1) * self.channels

    @property
    def block_numbers(self) -> int:
        """The most that travel in one line for `model_listen`."""
        return min(self.part_numbers, self.step * self.channels)

    @property
    def saves_memory(self) -> bool:
        """Whether the state, with room for one part, is smaller than a whole sample and all its positions."""
        sample = self.program.input
        whole = sum(buffer.size * buffer.item_bytes for buffer in (sample, *self.program.histories))
        return self.state_bytes + self.part_numbers * sample.item_bytes < whole
