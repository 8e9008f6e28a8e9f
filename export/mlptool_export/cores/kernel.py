"""A kernel computes one dense layer's sums. It says what it supports, how its weights are packed and what it costs."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from math import ceil
from typing import ClassVar

import numpy as np

from mlptool_export.cores.packing import Packed, signed_rows, two_to_a_word
from mlptool_export.program.dense import INT16_MAX, SHORT_SUM_LIMIT, DenseStage, largest_sum
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import Stage

ENTRY_BYTES = 8  # of a list, at most
SHORTEST_LIST, LONGEST_LIST = 25, 65  # entries, the end included, where a layer needs several lists
LISTED_GROUP = 8  # MLP_GROUP in mlp_list.h
LOW_SUM_OFFSET = 0x8000  # keeps the lower of two sums in a word from borrowing; mlp_sum takes it out

# The cost of a step, as a multiple of the price that its name ends with.
COPY_PER_ENTRY = 1.5
INPUT_CLAMP_PER_CLAMP = 1 / 3  # it has no shift, and rarely cuts
DIRECT_CLAMP_PER_CLAMP = 0.6  # the sum is still in its register
FINISH_PER_CLAMP = 0.25  # an assembly kernel clamps the sum, and stores the output in its place
SECOND_SWEEP_ROWS = 3  # going on from the head to the entries, beside the price of a row


class InputMethod(Enum):
    """How a layer's inputs reach its kernel. mlp_method.h explains each."""

    DENSE = "MLP_DENSE"
    TEST_ZEROS = "MLP_TEST_ZEROS"
    SKIP_ZEROS = "MLP_SKIP_ZEROS"
    SKIP_PAIRS = "MLP_SKIP_PAIRS"
    ONES = "MLP_ONES"
    ONES_PACKED = "MLP_ONES_PACKED"

    @property
    def is_listed(self) -> bool:
        return self not in (InputMethod.DENSE, InputMethod.TEST_ZEROS)

    @property
    def only_adds(self) -> bool:
        return self in (InputMethod.ONES, InputMethod.ONES_PACKED)


# The time of a weight or a word that is only added, beside one that is multiplied too.
ADDING_SHARE = {InputMethod.ONES: 0.5, InputMethod.ONES_PACKED: 0.7}


class Head(Enum):
    """The inputs that go to the front of a list untested and without offsets, and are swept as dense ones are."""

    NONE = auto()
    BUSIEST = auto()  # the first ones, as far as they are so seldom zero that this is faster
    ALL = auto()  # the list is then a copy, clamped and in the form that the kernel loads fastest


BUSY_SHARE = 0.9  # an input that is used more often than this is faster in the head


@dataclass(frozen=True)
class KernelPrices:
    """Roughly, in cycles: what a kernel spends on each of these."""

    weight: float
    row: float  # one input, for one tile
    output: float
    layer: float = 0
    input: float = 0
    q4_factor: float = 1  # on `weight`, for unpacking
    listed_row: float = 0  # on top of `row`, for an input that is not in the head


@dataclass(frozen=True)
class SharedPrices:
    """Roughly, in cycles: what the C that all kernels share spends on each of these."""

    entry: float  # putting one input on the list
    clamp: float
    look_up: float  # in an activation's table
    operation: float  # of a stage that is not dense
    fft_operation: float  # they are mostly products, which some cores do two at a time and others a byte at a time
    flash_byte: float = 0  # waiting for it, on a typical chip with this core. It only decides between kernels

    def of_stage(self, stage: Stage) -> float:
        return (stage.operations - stage.fft_operations) * self.operation + stage.fft_operations * self.fft_operation


@dataclass(frozen=True, eq=False)
class LayerJob:
    """A layer in its place in the model."""

    layer: DenseStage
    is_first: bool
    in_place: bool  # its outputs overwrite its inputs
    room: int = 0  # bytes of stack for its sums and its list, which may always be the shortest
    may_copy: bool = True  # whether there is room for a clamped copy of its inputs too
    meets_zeros: bool = True  # False in its worst case

    @cached_property
    def largest_sum(self) -> int:
        return largest_sum(self.layer)


@dataclass(frozen=True)
class Kernel:
    """By default, an assembly kernel that reads signed weights. A core overrides what differs."""

    method: InputMethod
    tile: int  # sums that it keeps in registers
    prices: KernelPrices
    head: Head = field(default=Head.NONE, kw_only=True)

    in_assembly: ClassVar[bool] = True
    inputs_per_entry: ClassVar[int] = 1
    can_finish: ClassVar[bool] = False
    can_clamp_inputs: ClassVar[bool] = False
    can_clamp: ClassVar[bool] = False  # as it finishes, to other bounds than those of a saturating instruction

    # What it supports

    def supports(self, job: LayerJob) -> bool:
        layer = job.layer
        if self.method.only_adds and layer.input_range != (0, 1):
            return False
        if self.method is InputMethod.ONES_PACKED:
            return self.packs_sums_of(layer.weight_bits) and job.largest_sum <= INT16_MAX
        if self.head is not Head.NONE:
            return (self.head is Head.ALL or layer.inputs > LISTED_GROUP) and self.takes_one_call(job)
        return not self.copies_inputs(job) or (job.may_copy and not layer.byte_inputs)

    def packs_sums_of(self, weight_bits: int) -> bool:
        return weight_bits == 16

    def copies_inputs(self, job: LayerJob) -> bool:
        """Listing clamps on the way, and so does C. Most dense assembly kernels need a clamped copy."""
        return job.layer.clamps_inputs and self.in_assembly and not self.method.is_listed and not self.can_clamp_inputs

    def is_direct(self, job: LayerJob) -> bool:
        """Whether it turns each tile of sums into outputs at once, and so stores no sums."""
        return False

    def finishes(self, job: LayerJob) -> bool:
        """Whether it does so in assembly. It can only shift and clamp, and only sums that are complete."""
        return self._could_finish(job) and self.takes_one_call(job)

    def _could_finish(self, job: LayerJob) -> bool:
        layer = job.layer
        has_its_bounds = layer.saturating_bits > 0 or (self.can_clamp and layer.low < layer.high)
        only_clamps = has_its_bounds and layer.gains is None and layer.table is None
        spoils_inputs = not self.method.is_listed and (job.in_place or self.copies_inputs(job))
        return self.can_finish and only_clamps and self.outputs_per_sum == 1 and not spoils_inputs

    def stored_sums(self, job: LayerJob) -> int:
        return 0 if self.is_direct(job) or self.finishes(job) else self.sum_count(job)

    # Its list

    def head_inputs(self, job: LayerJob) -> int:
        """Whole groups, unless it is all of them."""
        if self.head is not Head.BUSIEST:
            return job.layer.inputs if self.head is Head.ALL else 0
        gains = np.cumsum(self.use_shares(job) - BUSY_SHARE)[LISTED_GROUP - 1 : -1 : LISTED_GROUP]
        return LISTED_GROUP * (int(gains.argmax()) + 1)

    def list_length(self, job: LayerJob) -> int:
        """The entries that all of its inputs would take, with the list's end. The head has two values to an entry."""
        if not self.method.is_listed:
            return 0
        head, per_entry = self.head_inputs(job), self.inputs_per_entry
        return ceil(head / per_entry / 2) + ceil((job.layer.inputs - head) / per_entry) + 1

    def takes_one_call(self, job: LayerJob) -> bool:
        sums = 0 if self._could_finish(job) else self.sum_count(job)
        return self.list_length(job) <= max((job.room - 4 * sums) // ENTRY_BYTES, SHORTEST_LIST)

    def list_size(self, job: LayerJob) -> int:
        """The entries that its list gets."""
        if self.takes_one_call(job):
            return self.list_length(job)
        return min(max((job.room - 4 * self.sum_count(job)) // ENTRY_BYTES, SHORTEST_LIST), LONGEST_LIST)

    # The layer as it sees it

    @property
    def outputs_per_sum(self) -> int:
        return 2 if self.method is InputMethod.ONES_PACKED else 1

    def sum_count(self, job: LayerJob) -> int:
        return -(-job.layer.outputs // self.outputs_per_sum)

    def weight_bits(self, job: LayerJob) -> int:
        return job.layer.weight_bits * self.outputs_per_sum

    def has_short_sums(self, job: LayerJob) -> bool:
        return job.largest_sum <= SHORT_SUM_LIMIT and self.outputs_per_sum == 1

    def tile_width(self, job: LayerJob) -> int:
        return self.tile

    # How its weights are packed

    @property
    def is_stored_by_tile(self) -> bool:
        return self.in_assembly and (self.head is Head.ALL or not self.method.is_listed)

    def pack(self, job: LayerJob) -> Packed:
        """Listed inputs meet one row per input. Dense ones meet weights that are stored tile by tile."""
        weights, bias = job.layer.weights, job.layer.bias
        if self.outputs_per_sum == 2:
            weights, bias = two_to_a_word(weights), packed_bias(bias)
        width = self.tile_width(job) if self.is_stored_by_tile else len(bias)
        tiles = [self.rows(job, weights[:, first : first + width]) for first in range(0, len(bias), width)]
        return Packed(tiles, bias.astype(np.int64), row_bytes=tiles[0].shape[1])

    def rows(self, job: LayerJob, weights: Array) -> Array:
        """The bytes of these columns of the weights, a row at a time."""
        return signed_rows(weights, self.weight_bits(job))

    # What it costs

    def cycles(self, job: LayerJob, shared: SharedPrices) -> float:
        """Without waiting for flash."""
        layer, sums, share = job.layer, self.sum_count(job), self.visited_share(job)
        tiles = -(-sums // self.tile_width(job))
        input_clamp = shared.clamp * INPUT_CLAMP_PER_CLAMP if layer.clamps_inputs else 0
        in_head = self.head_inputs(job) / layer.inputs

        per_input = (1 - in_head) * self.prices.input + share * self.weight_cycles(job) * sums
        per_input += (self.row_cycles(job, input_clamp) + (share - in_head) * self.prices.listed_row) * tiles
        if self.method.is_listed:
            per_input += input_clamp + share * shared.entry
        if self.copies_inputs(job):
            per_input += COPY_PER_ENTRY * shared.entry

        calls = 1.0 if self.takes_one_call(job) else max(1, share * self.list_length(job) / self.list_size(job) + 0.5)
        per_call = self.prices.layer + sums * self.prices.output
        if self.head is Head.BUSIEST:
            per_call += tiles * SECOND_SWEEP_ROWS * self.prices.row
        return calls * per_call + layer.inputs * per_input + layer.outputs * self._output_cycles(job, shared)

    def _output_cycles(self, job: LayerJob, shared: SharedPrices) -> float:
        layer = job.layer
        if self.finishes(job):
            return shared.clamp * FINISH_PER_CLAMP
        cycles = shared.clamp * (DIRECT_CLAMP_PER_CLAMP if self.is_direct(job) else 1)
        return cycles + shared.clamp * (layer.gains is not None) + shared.look_up * (layer.table is not None)

    def waits(self, job: LayerJob, shared: SharedPrices) -> float:
        return job.layer.weights.size * job.layer.weight_bits / 8 * self.visited_share(job) * shared.flash_byte

    def use_shares(self, job: LayerJob) -> Array:
        """For each input, how often it would be on a list."""
        zeros = job.layer.measured_zeros
        return np.full(job.layer.inputs, 1 - job.layer.zero_share) if zeros is None else 1 - zeros[:, 0]

    def visited_share(self, job: LayerJob) -> float:
        """Of the inputs, those whose weights it reads."""
        if self.method is InputMethod.DENSE or not job.meets_zeros:
            return 1
        head = self.head_inputs(job)
        return float(head + self.use_shares(job)[head:].sum()) / job.layer.inputs

    def weight_cycles(self, job: LayerJob) -> float:
        if self.method.only_adds:
            return self.prices.weight * ADDING_SHARE[self.method]
        return self.prices.weight * (self.prices.q4_factor if job.layer.weight_bits == 4 else 1)

    def row_cycles(self, job: LayerJob, input_clamp: float) -> float:
        return self.prices.row * self.visited_share(job)


def packed_bias(bias: Array) -> Array:
    return np.asarray(two_to_a_word(bias[None])[0] + LOW_SUM_OFFSET)
