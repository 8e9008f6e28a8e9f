"""8-bit AVR with a multiplier: the ATmega chips of the Uno, Nano and Mega."""

from dataclasses import dataclass

from mlptool_export.cores.core import Allowances, Core, SimavrChip
from mlptool_export.cores.kernel import InputMethod, Kernel, KernelPrices, LayerJob, SharedPrices
from mlptool_export.cores.portable import kernels_in_c

TILE, SHORT_TILE = 4, 6  # 18 registers hold sums of four bytes, or of three
LOAD_CYCLES = {16: 6, 8: 3, 4: 4.5}  # of one weight, by its bits
PRODUCT_CYCLES, SHORT_PRODUCT_CYCLES = 6, 5  # multiplying two bytes, and adding that to a sum


@dataclass(frozen=True)
class ByteProductKernel(Kernel):
    def tile_width(self, job: LayerJob) -> int:
        return SHORT_TILE if self.has_short_sums(job) else self.tile

    def weight_cycles(self, job: LayerJob) -> float:
        bits = job.layer.weight_bits
        products = (2 if bits == 16 else 1) * (1 if job.layer.byte_inputs else 2)
        return LOAD_CYCLES[bits] + products * (SHORT_PRODUCT_CYCLES if self.has_short_sums(job) else PRODUCT_CYCLES)


DENSE = KernelPrices(weight=22, row=9, output=26, layer=110)
LISTED = KernelPrices(weight=22, row=13, output=26, layer=150, input=10)

CORE = Core(
    name="avr",
    title="AVR",
    condition=(
        "defined(__AVR_HAVE_MUL__)",
        "defined(__AVR_HAVE_LPMX__)",
        "!defined(__AVR_PM_BASE_ADDRESS__)",  # where flash is mapped into the data space, plain C reads it
        "!defined(__clang__)",
    ),
    kernels=(
        *kernels_in_c(tile=4, weight=55, row=10, output=20, held_inputs=0),
        ByteProductKernel(InputMethod.DENSE, TILE, DENSE),
        ByteProductKernel(InputMethod.SKIP_ZEROS, TILE, LISTED),
        # There is none for ONES: multiplying by one is no slower than extending a sign.
        Kernel(InputMethod.ONES_PACKED, TILE, LISTED),
    ),
    prices=SharedPrices(entry=20, clamp=35, look_up=60, operation=20, fft_operation=49),
    allowances=Allowances(frame=76, spills=8, branch=56, product=4),
    compiler=("avr-gcc",),
    gcc=("avr-gcc",),
    emulator=SimavrChip("atmega1284p"),  # an Uno's instructions and timing, with room for the samples
    word_bytes=2,
    constant_reach=61 * 1024,  # MLP_REACH in mlp_flash.h
)
