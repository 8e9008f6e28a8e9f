"""Plain C: the kernels of any chip that has none of its own, and of tiny layers on every chip."""

from dataclasses import dataclass

from mlptool_export.cores.core import Allowances, Core
from mlptool_export.cores.kernel import InputMethod, Kernel, KernelPrices, LayerJob, SharedPrices

# As in mlp_kernel_portable.h.
SMALLEST_TILE = 4  # on any chip
FEW_INPUTS = 8  # up to these, the loop over the inputs is unrolled whole

Q4_FACTOR = 1.4
LOOP_SHARE = 0.6  # of a row's price: what unrolling saves, and what a test for zero adds


@dataclass(frozen=True)
class ListedKernelInC(Kernel):
    in_assembly = False


@dataclass(frozen=True)
class ArrayKernelInC(Kernel):
    held_inputs: int = FEW_INPUTS  # MLP_FEW_INPUTS: up to these stay in registers

    in_assembly = False

    def is_direct(self, job: LayerJob) -> bool:
        """In place, the first tile's outputs would overwrite inputs that a second tile needs."""
        return not job.in_place or job.layer.outputs <= SMALLEST_TILE

    def row_cycles(self, job: LayerJob, input_clamp: float) -> float:
        few_inputs = job.layer.inputs <= FEW_INPUTS
        is_unrolled = few_inputs or job.layer.outputs <= SMALLEST_TILE
        cycles = input_clamp + self.prices.row * (1 - LOOP_SHARE if is_unrolled else 1)
        if self.method is InputMethod.TEST_ZEROS:
            return cycles + self.prices.row * LOOP_SHARE
        holds_inputs = job.layer.inputs <= self.held_inputs and (few_inputs or self.is_direct(job))
        return 0 if holds_inputs else cycles


def kernels_in_c(
    tile: int, weight: float, row: float, output: float, held_inputs: int = FEW_INPUTS
) -> tuple[Kernel, ...]:
    """The two that every core has. `tile` is MLP_TILE there."""
    prices = KernelPrices(weight, row, output, q4_factor=Q4_FACTOR)
    methods = (InputMethod.DENSE, InputMethod.TEST_ZEROS)
    return tuple(ArrayKernelInC(method, tile, prices, held_inputs) for method in methods)


TILE = 8
LISTED = KernelPrices(weight=3, row=6, output=2, layer=20, input=3.5)

CORE = Core(
    name="portable",
    title="any chip, in plain C",
    condition=(),
    kernels=(
        *kernels_in_c(TILE, weight=3, row=4, output=2),
        ListedKernelInC(InputMethod.SKIP_ZEROS, TILE, LISTED),
        ListedKernelInC(InputMethod.ONES, TILE, LISTED),
    ),
    prices=SharedPrices(entry=4, clamp=6, look_up=10, operation=8, fft_operation=8),
    allowances=Allowances(frame=220, spills=64, branch=10),
)
