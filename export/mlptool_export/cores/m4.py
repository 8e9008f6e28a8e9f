"""Cortex-M4, and the M7 and M33, which have its DSP instructions."""

from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.cores import cortex_m, m3
from mlptool_export.cores.core import Allowances, Core, Pipeline, UnicornCpu, zig
from mlptool_export.cores.cortex_m import TILE
from mlptool_export.cores.kernel import (
    Head,
    InputMethod,
    Kernel,
    KernelPrices,
    LayerJob,
    SharedPrices,
    packed_bias,
)
from mlptool_export.cores.packing import Packed, padded, signed_rows
from mlptool_export.cores.portable import kernels_in_c
from mlptool_trainer.arrays import Array

PAIRS_PER_PIXEL = 1.3  # where they were not measured: neighbouring pixels are mostly zero together
LONG_TILE = 4  # mlp_m4_long_sums.h


@dataclass(frozen=True)
class PairKernel(Kernel):
    """It takes two inputs at once, so a row serves two inputs, whose 16-bit halves alternate."""

    inputs_per_entry = 2

    def has_short_sums(self, job: LayerJob) -> bool:
        return _halves_fit(job) and super().has_short_sums(job)

    def multiplies_whole_halves(self, job: LayerJob) -> bool:
        return job.layer.weight_bits == 8 and self.has_short_sums(job)

    def pack(self, job: LayerJob) -> Packed:
        packed = super().pack(job)
        return replace(packed, row_bytes=packed.row_bytes // 2)

    def rows(self, job: LayerJob, weights: Array) -> Array:
        return _paired_rows(weights, job.layer.weight_bits, self.multiplies_whole_halves(job))

    def use_shares(self, job: LayerJob) -> Array:
        zeros, alone = job.layer.measured_zeros, super().use_shares(job)
        if zeros is not None and job.layer.has_pairs_in_order:
            return 1 - zeros[:, 1]
        either = 1 - (1 - alone) ** 2
        return np.asarray(np.minimum(PAIRS_PER_PIXEL * alone, either) if job.is_first else either)


@dataclass(frozen=True)
class SmladKernel(PairKernel):
    """All its weights are stored tile by tile, so an entry's offset counts inputs and not bytes."""

    can_finish = can_clamp = True
    is_stored_by_tile = True

    def pack(self, job: LayerJob) -> Packed:
        packed = replace(super().pack(job), row_bytes=1)
        if self.method.is_listed and self.head is Head.NONE and not self.finishes(job):
            return packed  # a further list may have to go on from the sums
        starts = self.start_values(job, packed.bias.copy()).astype("<u4")
        firsts = np.split(starts.view(np.uint8), range(4 * self.tile, starts.nbytes, 4 * self.tile))
        tiles = [part for tile in zip(firsts, packed.tiles, strict=True) for part in tile]
        return replace(packed, tiles=tiles, bias=packed.bias[:0])

    def start_values(self, job: LayerJob, bias: Array) -> Array:
        if self.multiplies_whole_halves(job):
            bias[1::2] = 256 * bias[1::2] + bias[:-1:2]
        return bias

    def weight_cycles(self, job: LayerJob) -> float:
        if job.layer.weight_bits == 8:
            return 1 if self.multiplies_whole_halves(job) else UNPACKED_Q7_CYCLES
        return super().weight_cycles(job)


@dataclass(frozen=True)
class LongSumKernel(SmladKernel):
    """Q7 with sums of any size. Those of the whole halves have 64 bits. It gains on inputs in order, not on entries."""

    def supports(self, job: LayerJob) -> bool:
        return job.layer.weight_bits == 8 and _halves_fit(job) and super().supports(job)

    def has_short_sums(self, job: LayerJob) -> bool:
        return False

    def multiplies_whole_halves(self, job: LayerJob) -> bool:
        return True

    def start_values(self, job: LayerJob, bias: Array) -> Array:
        """The kernel takes all of a lower sum out of the whole one, and so its bias too."""
        bias[1::2] -= -bias[:-1:2] >> 8
        return bias


@dataclass(frozen=True)
class HalfSumKernel(Kernel):
    """One-bit inputs, whose sums are the halves of a register. Its rows are those of a pair, in any format."""

    is_stored_by_tile = True

    def packs_sums_of(self, weight_bits: int) -> bool:
        return True

    def weight_bits(self, job: LayerJob) -> int:
        return 32 if job.layer.weight_bits == 16 else job.layer.weight_bits

    def pack(self, job: LayerJob) -> Packed:
        weights = padded(job.layer.weights, columns=2)
        halves = np.stack([weights[:, ::2], weights[:, 1::2]], axis=1).reshape(2 * len(weights), -1)
        firsts = range(0, halves.shape[1], self.tile)
        tiles = [_paired_rows(halves[:, first : first + self.tile], job.layer.weight_bits) for first in firsts]
        return Packed(tiles, packed_bias(job.layer.bias), row_bytes=1)

    def weight_cycles(self, job: LayerJob) -> float:
        return HALF_SUM_CYCLES[job.layer.weight_bits]


def _halves_fit(job: LayerJob) -> bool:
    """A whole Q7 half is 256 * upper + lower, which leaves 16 bits with -128 above a negative weight."""
    weights = job.layer.weights
    return job.layer.weight_bits != 8 or not ((weights[:, 1::2] == -128) & (weights[:, :-1:2] < 0)).any()


def _paired_rows(weights: Array, bits: int, whole_halves: bool = False) -> Array:
    weights = padded(weights, rows=2, columns=16 // bits)
    if whole_halves:
        halves = (weights[:, ::2] + 256 * weights[:, 1::2].astype(np.int32)).astype("<i2")
    else:
        halves = signed_rows(weights, bits).view("<i2")
    return np.stack([halves[::2], halves[1::2]], axis=2).reshape(len(halves) // 2, -1).copy().view(np.uint8)


UNPACKED_Q7_CYCLES = 1.35
HALF_SUM_CYCLES = {16: 2.3, 8: 1.7, 4: 2.2}  # for a sum, by the weights' bits

DENSE = KernelPrices(weight=1.08, row=2.2, output=3.5, layer=42, q4_factor=1.7)
LISTED = replace(DENSE, layer=52, input=2.5, listed_row=1.3)
LONG = replace(DENSE, row=1.15, output=9)
LONG_LISTED = replace(LISTED, row=LONG.row, output=LONG.output, listed_row=1.8)
ONES = KernelPrices(weight=2, row=5, output=4.5, layer=52, input=4)

CORE = Core(
    name="m4",
    title="Cortex-M4",
    condition=(*cortex_m.CONDITION, "defined(__ARM_FEATURE_DSP)", "defined(__ARM_FEATURE_UNALIGNED)"),
    kernels=(
        *kernels_in_c(tile=8, weight=2.8, row=4, output=1.5),
        SmladKernel(InputMethod.DENSE, TILE, DENSE),
        SmladKernel(InputMethod.SKIP_PAIRS, TILE, LISTED),
        SmladKernel(InputMethod.SKIP_PAIRS, TILE, LISTED, head=Head.BUSIEST),
        SmladKernel(InputMethod.SKIP_PAIRS, TILE, LISTED, head=Head.ALL),
        LongSumKernel(InputMethod.DENSE, LONG_TILE, LONG),
        LongSumKernel(InputMethod.SKIP_PAIRS, LONG_TILE, LONG_LISTED, head=Head.BUSIEST),
        LongSumKernel(InputMethod.SKIP_PAIRS, LONG_TILE, LONG_LISTED, head=Head.ALL),
        m3.ONES_KERNEL,
        HalfSumKernel(InputMethod.ONES_PACKED, TILE, ONES),
    ),
    # The waits are an STM32L4's at 80 MHz: four for each line of eight bytes.
    prices=SharedPrices(entry=2, clamp=4, look_up=9, operation=9, fft_operation=4, flash_byte=0.5),
    allowances=Allowances(frame=200, spills=48, branch=4),
    shared_kernel_files=("mlp_thumb2.h",),
    unaided=cortex_m.unaided(".arch armv7e-m"),
    compiler=zig(cortex_m.TRIPLE, "cortex_m4"),
    gcc=(*cortex_m.GCC, "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    emulator=UnicornCpu("thumb", "CORTEX_M4", Pipeline(stages=3, slow=cortex_m.THUMB2_SLOW)),
    thumb_level=2,
)
