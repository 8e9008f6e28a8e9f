"""Cortex-M55 and M85, with their vector instructions. Its prices are in instructions."""

from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.cores import cortex_m, m4
from mlptool_export.cores.core import Allowances, Core, QemuCpu, zig
from mlptool_export.cores.kernel import InputMethod, Kernel, KernelPrices, LayerJob, SharedPrices
from mlptool_export.cores.packing import Packed, padded, signed_rows
from mlptool_export.cores.portable import kernels_in_c
from mlptool_trainer.arrays import Array

INPUTS_TO_A_VECTOR, SUMS_TO_A_VECTOR = 8, 4
VECTOR_CLAMP, VECTOR_LOOK_UP = 2, 2.5  # for each output


@dataclass(frozen=True)
class HeliumKernel(Kernel):
    """Its sums become outputs four at a time."""

    def cycles(self, job: LayerJob, shared: SharedPrices) -> float:
        return super().cycles(job, replace(shared, clamp=VECTOR_CLAMP, look_up=VECTOR_LOOK_UP))


@dataclass(frozen=True)
class DotProductKernel(HeliumKernel):
    """One instruction multiplies eight inputs by their weights, and adds all that to one sum."""

    can_clamp_inputs = True

    def supports(self, job: LayerJob) -> bool:
        return job.layer.inputs >= INPUTS_TO_A_VECTOR and super().supports(job)

    def rows(self, job: LayerJob, weights: Array) -> Array:
        """A last vector that is not whole overlaps the one before it, with zeros."""
        whole = len(weights) // INPUTS_TO_A_VECTOR * INPUTS_TO_A_VECTOR
        overlap = np.zeros((-len(weights) % INPUTS_TO_A_VECTOR, weights.shape[1]), weights.dtype)
        rows = signed_rows(np.vstack([weights[:whole], overlap, weights[whole:]]), job.layer.weight_bits)
        units = rows.view("<u2") if job.layer.weight_bits == 16 else rows
        vectors = units.reshape(-1, INPUTS_TO_A_VECTOR, units.shape[1]).transpose(0, 2, 1)
        return np.ascontiguousarray(vectors).reshape(len(vectors), -1).view(np.uint8)

    def row_cycles(self, job: LayerJob, input_clamp: float) -> float:
        return super().row_cycles(job, input_clamp) + job.layer.clamps_inputs * 2 / INPUTS_TO_A_VECTOR

    def visited_share(self, job: LayerJob) -> float:
        return 1 + -job.layer.inputs % INPUTS_TO_A_VECTOR / job.layer.inputs


@dataclass(frozen=True)
class VectorSumKernel(HeliumKernel):
    """Listed inputs, with four sums to a vector."""

    def sums_per_load(self, job: LayerJob) -> int:
        return SUMS_TO_A_VECTOR * (2 if job.layer.weight_bits == 4 else 1)

    def sum_count(self, job: LayerJob) -> int:
        return super().sum_count(job) + -super().sum_count(job) % self.sums_per_load(job)

    def pack(self, job: LayerJob) -> Packed:
        packed = super().pack(job)
        return Packed(packed.tiles, padded(packed.bias[None], columns=self.sums_per_load(job))[0], packed.row_bytes)

    def rows(self, job: LayerJob, weights: Array) -> Array:
        weights = padded(weights, columns=self.sums_per_load(job))
        if job.layer.weight_bits == 4:  # a byte's two weights are for neighbouring vectors
            weights = weights.reshape(len(weights), -1, 2, SUMS_TO_A_VECTOR).swapaxes(2, 3).reshape(weights.shape)
        return super().rows(job, weights)

    def weight_cycles(self, job: LayerJob) -> float:
        return self.prices.weight if self.method.only_adds else super().weight_cycles(job)


DENSE = KernelPrices(weight=0.25, row=0.14, output=0.9, layer=12, q4_factor=1.5)
LISTED = KernelPrices(weight=0.5, row=3, output=0.8, layer=25, input=2, q4_factor=1.5)

CORE = Core(
    name="helium",
    title="Cortex-M55",
    condition=(*m4.CORE.condition, "defined(__ARM_FEATURE_MVE)"),
    kernels=(
        *kernels_in_c(tile=8, weight=2, row=3, output=1),
        DotProductKernel(InputMethod.DENSE, 6, DENSE),
        VectorSumKernel(InputMethod.SKIP_ZEROS, 24, LISTED),
        VectorSumKernel(InputMethod.ONES_PACKED, 24, LISTED),
    ),
    prices=SharedPrices(entry=3, clamp=3, look_up=9, operation=6, fft_operation=3.5),
    allowances=Allowances(frame=220, spills=64, branch=4),
    unaided=cortex_m.unaided(
        ".arch armv8.1-m.main", ".arch_extension mve", condition="__GNUC__ >= 10 || defined(__ARM_FEATURE_MVE)"
    ),
    compiler=zig("thumb-freestanding-eabihf", "cortex_m55+mve"),
    gcc=(*cortex_m.GCC, "-mcpu=cortex-m55", "-mfloat-abi=hard"),
    emulator=QemuCpu(
        ("qemu-system-arm", "-M", "mps3-an547", "-nodefaults", "-display", "none", "-semihosting", "-kernel")
    ),
)
