"""Cortex-M3, and later cores without their DSP instructions."""

from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.cores import cortex_m
from mlptool_export.cores.core import Allowances, Core, Pipeline, UnicornCpu, zig
from mlptool_export.cores.cortex_m import TILE, LaneKernel
from mlptool_export.cores.kernel import InputMethod, Kernel, KernelPrices, LayerJob, SharedPrices
from mlptool_export.cores.packing import Packed
from mlptool_export.cores.portable import kernels_in_c
from mlptool_trainer.arrays import Array

WINOGRAD_TILE = 4  # which leaves four registers for two rows of weights
SLOW_PRODUCTS = {"mla": 2, "mls": 2, "smull": 4, "umull": 4, "smlal": 5, "umlal": 5}


@dataclass(frozen=True)
class SaturatingKernel(LaneKernel):
    can_finish = True


@dataclass(frozen=True)
class WinogradKernel(SaturatingKernel):
    """x0 * w0 + x1 * w1 = (x0 + w1) * (x1 + w0) - x0 * x1 - w0 * w1, whose last term comes out of the bias."""

    def pack(self, job: LayerJob) -> Packed:
        packed, bits = super().pack(job), job.layer.weight_bits
        products = np.concatenate([_weight_products(tile, bits)[: self.tile] for tile in packed.tiles])
        row_bytes = self.tile * bits // 8  # in Q4, half of a word
        tiles = [tile[:, :row_bytes] for tile in packed.tiles]
        return replace(packed, tiles=tiles, bias=packed.bias - products[: len(packed.bias)])


def _weight_products(rows: Array, bits: int) -> Array:
    """For each output of a tile, what the terms w0 * w1 add to its sum. It follows the kernel, modulo 2 ** 32."""
    words = np.ascontiguousarray(rows).view("<u4")[: len(rows) // 2 * 2]
    lanes = words[:, :, None] >> np.arange(0, 32, bits, dtype=np.uint32)
    sums = (lanes[::2] * lanes[1::2]).sum(axis=0, dtype=np.uint32)
    sums[:, :-1] -= sums[:, 1:] << np.uint32(bits)
    return np.asarray(sums.ravel(), np.int64) << (4 if bits == 4 else 0)


DENSE = KernelPrices(weight=2.45, row=2.6, output=7, layer=90, input=4)
LISTED = KernelPrices(weight=3.25, row=5, output=8, layer=70, input=5)
ONES_KERNEL = SaturatingKernel(InputMethod.ONES, TILE, LISTED)

CORE = Core(
    name="m3",
    title="Cortex-M3",
    condition=(*cortex_m.CONDITION, "__ARM_ARCH_ISA_THUMB == 2"),
    kernels=(
        *kernels_in_c(tile=8, weight=4.1, row=4.5, output=1.5),
        WinogradKernel(InputMethod.DENSE, WINOGRAD_TILE, DENSE),
        SaturatingKernel(InputMethod.SKIP_ZEROS, TILE, LISTED),
        ONES_KERNEL,
        Kernel(InputMethod.ONES_PACKED, TILE, LISTED),
    ),
    # The waits are an STM32F103's at 72 MHz: two for each word.
    prices=SharedPrices(entry=4, clamp=4, look_up=9, operation=9, fft_operation=6.8, flash_byte=0.5),
    allowances=Allowances(frame=200, spills=48, branch=4),
    shared_kernel_files=("mlp_thumb2.h",),
    unaided=cortex_m.unaided(".arch armv7-m"),
    compiler=zig(cortex_m.TRIPLE, "cortex_m3"),
    gcc=(*cortex_m.GCC, "-mcpu=cortex-m3"),
    emulator=UnicornCpu("thumb", "CORTEX_M3", Pipeline(stages=3, slow=cortex_m.THUMB2_SLOW | SLOW_PRODUCTS)),
    thumb_level=1,
)
