"""Xtensa with MAC16 and zero-overhead loops: the ESP32 and ESP32-S3. Its prices are in instructions."""

from dataclasses import dataclass

import numpy as np

from mlptool_export.cores.core import Allowances, Core, QemuCpu
from mlptool_export.cores.kernel import InputMethod, KernelPrices, LayerJob, SharedPrices
from mlptool_export.cores.m4 import PairKernel
from mlptool_export.cores.packing import Packed, padded, signed_rows
from mlptool_export.cores.portable import kernels_in_c
from mlptool_export.program.dense import SHORT_SUM_LIMIT

# As in mlp_kernel_xtensa.h.
DENSE_PAIRS, LISTED_PAIRS = 13, 7
WEIGHT_OFFSET = 128

MASKED_WEIGHT = {8: 2.25, 4: 2.4}  # instructions, where every lane takes a masked pass
MIXED_WEIGHT = 1.5  # and where Q7 takes one pass of each kind


@dataclass(frozen=True)
class BlockKernel(PairKernel):
    """It holds a block of pairs of inputs in registers, and not a tile of sums: `tile` counts those pairs."""

    def has_short_sums(self, job: LayerJob) -> bool:
        return job.layer.weight_bits == 8 and job.largest_sum <= SHORT_SUM_LIMIT

    def sum_count(self, job: LayerJob) -> int:
        """Whole columns, and the spare one."""
        lanes = 16 // job.layer.weight_bits
        return -(-job.layer.outputs // lanes) * lanes + 1

    def tile_width(self, job: LayerJob) -> int:
        return self.sum_count(job)

    def block_pairs(self, job: LayerJob) -> int:
        given_up = 0 if job.layer.weight_bits == 16 else 1 if self.method.is_listed else 2
        return self.tile - given_up

    def pack(self, job: LayerJob) -> Packed:
        """Listed pairs meet one row of words each. Dense ones meet them block by block, and in it column by column."""
        bits = job.layer.weight_bits
        weights = padded(job.layer.weights.astype(np.int32), rows=2, columns=16 // bits)
        if bits < 16:
            weights[:, :: 2 if self.has_short_sums(job) else 1] += WEIGHT_OFFSET
        halves = signed_rows(weights, bits).view("<u2").astype("<u4")
        words = halves[::2] | halves[1::2] << 16
        pairs = self.block_pairs(job)
        blocks = [words] if self.method.is_listed else [words[at : at + pairs].T for at in range(0, len(words), pairs)]
        tiles = [np.ascontiguousarray(block).view(np.uint8) for block in (*blocks, np.zeros((1, 1), "<u4"))]
        bias = padded(job.layer.bias[None].astype(np.int64), columns=16 // bits)[0]
        return Packed(tiles, bias, row_bytes=2 * words.shape[1])

    def weight_cycles(self, job: LayerJob) -> float:
        """With its share of fetching and storing the sum, which each block does."""
        products = MIXED_WEIGHT if self.has_short_sums(job) else MASKED_WEIGHT.get(job.layer.weight_bits, 1)
        inputs = job.layer.inputs
        blocks_per_input = 1 / (2 * self.block_pairs(job))
        if not self.method.is_listed:
            blocks_per_input = np.ceil(inputs * blocks_per_input) / inputs
        return float(products + self.prices.weight * blocks_per_input)

    def visited_share(self, job: LayerJob) -> float:
        """Zeros fill a list's last block, which is half of it in the mean."""
        filling = (self.block_pairs(job) - 1) / job.layer.inputs if self.method.is_listed else 0
        return super().visited_share(job) + filling


DENSE = KernelPrices(weight=4, row=2.5, output=3, layer=15)
LISTED = KernelPrices(weight=4, row=3.5, output=3, layer=30, input=2.5)

FEATURES = ("windowed", "density", "loop", "mac16", "mul16", "mul32", "div32", "clamps", "minmax", "sext", "nsa")
# Upstream clang cannot be told of the ESP32 by name, and does not define the macros that Espressif's compilers do.
CLANG = (
    *("clang-22", "--target=xtensa", "-ffreestanding", "-fomit-frame-pointer", "-Wno-unused-command-line-argument"),
    *(word for to in ("-Xclang", "-Xclangas") for each in FEATURES for word in (to, "-target-feature", to, f"+{each}")),
    "-via-file-asm",  # or it puts a function's literals into the section of the one before, unaligned
    *("-D__XTENSA_WINDOWED_ABI__", "-D__XCHAL_HAVE_MAC16=1", "-D__XCHAL_HAVE_LOOPS=1"),
)

# The ESP32-S2 and the ESP8266 have neither feature. gcc names them itself from version 13 on.
PREAMBLE = """\
#if defined(__XCHAL_HAVE_MAC16) && defined(__XCHAL_HAVE_LOOPS)
#define MLP_HAS_MAC16_LOOPS (__XCHAL_HAVE_MAC16 && __XCHAL_HAVE_LOOPS)
#elif defined(__XTENSA_WINDOWED_ABI__) && defined(__has_include)
#if __has_include(<xtensa/config/core-isa.h>)
#include <xtensa/config/core-isa.h>
#define MLP_HAS_MAC16_LOOPS (XCHAL_HAVE_MAC16 && XCHAL_HAVE_LOOPS)
#endif
#endif"""

CORE = Core(
    name="xtensa",
    title="Xtensa",
    condition=(
        *("defined(__XTENSA_WINDOWED_ABI__)", "defined(__XTENSA_EL__)"),
        *("defined(MLP_HAS_MAC16_LOOPS)", "MLP_HAS_MAC16_LOOPS"),
    ),
    preamble=PREAMBLE,
    kernels=(
        *kernels_in_c(tile=6, weight=3.6, row=4.5, output=1.5),
        BlockKernel(InputMethod.DENSE, DENSE_PAIRS, DENSE),
        BlockKernel(InputMethod.SKIP_PAIRS, LISTED_PAIRS, LISTED),
    ),
    prices=SharedPrices(entry=3, clamp=5.5, look_up=11, operation=7, fft_operation=8),
    allowances=Allowances(frame=200, spills=64, branch=4, feature_frames=160),
    gcc=CLANG,
    linker=("xtensa-lx106-elf-ld", "--no-relax", "--no-warn-rwx-segments", "-z", "noexecstack"),
    emulator=QemuCpu(("qemu-xtensa", "-cpu", "dc233c")),
)
