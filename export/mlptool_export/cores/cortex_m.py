"""What the Cortex-M cores share."""

from dataclasses import dataclass, replace

import numpy as np

from mlptool_export.cores.core import AssemblerSetup
from mlptool_export.cores.kernel import Kernel, LayerJob
from mlptool_export.cores.packing import Packed, padded, signed_rows
from mlptool_trainer.arrays import Array

CONDITION = (
    "defined(__ARM_ARCH_ISA_THUMB)",
    "!defined(__ARM_ARCH_ISA_ARM)",
    "!defined(__ARM_BIG_ENDIAN)",
    "!defined(__ARM_RWPI)",  # it reserves r9
    "!defined(__ARMCC_VERSION)",
)
MAY_BE_CORTEX_M = "(defined(__ARM_ARCH_4T__) || (defined(__arm__) && !defined(__ARM_ARCH_ISA_ARM)))"
TRIPLE = "thumb-freestanding-eabi"
GCC = ("arm-none-eabi-gcc", "-mthumb", "-nostartfiles", "-Wl,--no-warn-rwx-segments")
THUMB2_SLOW = {"ldrd": 3, "strd": 3, "sdiv": 7, "udiv": 7, "tbb": 2, "tbh": 2}
TILE = 8

CLAIM_M0 = ".eabi_attribute Tag_CPU_arch, 11"  # the ABI's number for ARMv6-M
# An assembler that is not told of the chip takes it for an ARM7, whose objects do not link with a Cortex-M33's.
PREAMBLE = f"""\
#if defined(__ASSEMBLER__) && defined(ARDUINO) && defined(__ARM_ARCH_4T__)
    {CLAIM_M0}
#endif"""


def unaided(*architecture: str, condition: str = "1") -> AssemblerSetup:
    """The object claims to be for an M0, or the linker would use the newer instructions in its own stubs."""
    return AssemblerSetup(condition, (*architecture, CLAIM_M0, ".eabi_attribute Tag_THUMB_ISA_use, 1"))


@dataclass(frozen=True)
class LaneKernel(Kernel):
    """Multiplies whole words of weights. Each weight is offset to be unsigned, so that none borrows from the next."""

    def pack(self, job: LayerJob) -> Packed:
        return replace(super().pack(job), needs_total=True)  # to take the offset out again

    def rows(self, job: LayerJob, weights: Array) -> Array:
        bits = job.layer.weight_bits
        offset = 1 << max(bits, 8) - 1  # a Q4 weight is held in the upper half of a byte
        return signed_rows(padded(weights.astype(np.int32) + offset, columns=32 // bits), bits)
