"""32-bit RISC-V with a multiplier, such as the ESP32-C3. Its prices are in instructions."""

from mlptool_export.cores.core import Allowances, Core, UnicornCpu, zig
from mlptool_export.cores.kernel import InputMethod, Kernel, KernelPrices, SharedPrices
from mlptool_export.cores.portable import kernels_in_c

TILE = 20
DENSE = KernelPrices(weight=3, row=2.5, output=3, layer=20, q4_factor=1.3)
LISTED = KernelPrices(weight=3, row=5, output=3, layer=30, input=2.5, q4_factor=1.3)

CORE = Core(
    name="rv32",
    title="RV32IMC",
    condition=("defined(__riscv_mul)", "__riscv_xlen == 32", "!defined(__riscv_32e)"),
    kernels=(
        *kernels_in_c(tile=8, weight=3.25, row=3.5, output=1, held_inputs=16),
        Kernel(InputMethod.DENSE, TILE, DENSE),
        Kernel(InputMethod.SKIP_ZEROS, TILE, LISTED),
        Kernel(InputMethod.ONES, TILE, LISTED),
        Kernel(InputMethod.ONES_PACKED, TILE, LISTED),
    ),
    prices=SharedPrices(entry=4, clamp=5, look_up=10, operation=5.5, fft_operation=6.5),
    allowances=Allowances(frame=200, spills=64, branch=4),
    compiler=zig("riscv32-freestanding-none", "generic_rv32+m+c"),
    gcc=(
        *("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "-mno-relax"),
        *("-ffreestanding", "-nostdlib", "-Wl,--no-warn-rwx-segments"),
    ),
    emulator=UnicornCpu("riscv32"),
)
