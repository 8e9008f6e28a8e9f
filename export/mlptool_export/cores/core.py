"""All that mlptool knows about one kind of processor. Each core's module fills in one `Core`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mlptool_export.cores.kernel import Kernel, SharedPrices


@dataclass(frozen=True)
class Pipeline:
    """How a Cortex-M's instructions are priced. A taken branch refills all stages but one."""

    stages: Literal[2, 3]
    slow: Mapping[str, int] = field(default_factory=dict)  # cycles, by the start of a mnemonic


@dataclass(frozen=True)
class UnicornCpu:
    architecture: Literal["thumb", "riscv32"]
    arm_model: str | None = None  # as Unicorn's constants spell it
    pipeline: Pipeline | None = None  # without one, instructions are counted


@dataclass(frozen=True)
class SimavrChip:
    name: str


@dataclass(frozen=True)
class QemuCpu:
    """It counts instructions for tests and benchmarks. Users need not have it, so `bench` estimates."""

    command: tuple[str, ...]  # all that comes before the image's name


@dataclass(frozen=True)
class Allowances:
    """The most that gcc and clang were seen to need, with a margin. tests/export/test_bounds.py holds them."""

    frame: int  # bytes of stack beyond the arrays: saved registers, and the kernel's own frame
    spills: int  # more of them for each layer in C, since compilers do not share these slots between layers
    branch: int  # cycles between the fastest and the slowest way through one clamp or comparison
    product: int = 0  # the same for a product in C, where that is a library call
    feature_frames: int = 0  # more bytes of stack for features, where a call saves more than on other cores


@dataclass(frozen=True)
class AssemblerSetup:
    """The directives that assemble its kernels where no flag names the chip, as in some Arduino cores."""

    condition: str  # the preprocessor's test for an assembler that can do so
    directives: tuple[str, ...]


@dataclass(frozen=True)
class Core:
    name: str  # of its module and of runtime/mlp_kernel_NAME.h
    title: str
    condition: tuple[str, ...]  # preprocessor tests that all hold when compiling for it
    kernels: tuple[Kernel, ...]  # of two that cost the same, the earlier is chosen
    prices: SharedPrices
    allowances: Allowances
    preamble: str = ""  # lines of mlp_core.h that come before the conditions
    shared_kernel_files: tuple[str, ...] = ()  # of the runtime, which come before its own
    unaided: AssemblerSetup | None = None  # only where one toolchain serves several cores
    compiler: tuple[str, ...] = ()  # the tool that mlptool builds with, and its arguments
    gcc: tuple[str, ...] = ()  # Debian's gcc, for tests and benchmarks
    linker: tuple[str, ...] = ()  # where Debian has no such gcc, and `gcc` is a stand-in that cannot link
    emulator: UnicornCpu | SimavrChip | QemuCpu | None = None
    thumb_level: int | None = None  # as mlp_thumb.py finds it out; MicroPython on such a chip loads a compiled image
    word_bytes: int = 4  # of an int
    faults_on_odd_addresses: bool = False
    constant_reach: int | None = None  # the most bytes of constants that its loads from flash can reach

    @property
    def kernel_files(self) -> tuple[str, ...]:
        return *self.shared_kernel_files, f"mlp_kernel_{self.name}.h"

    @property
    def macro(self) -> str:
        return f"MLP_CORE_{self.name.upper()}"


def zig(triple: str, cpu: str) -> tuple[str, ...]:
    # Like gcc, it is to keep no frame pointer: the portable kernel needs the register.
    return "ziglang", "cc", "-target", triple, f"-mcpu={cpu}", "-ffreestanding", "-nostdlib", "-fomit-frame-pointer"
