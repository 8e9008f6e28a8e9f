"""Cortex-M0+, and the M0 and M23, which run the same instructions."""

from dataclasses import dataclass

from mlptool_export.cores import cortex_m
from mlptool_export.cores.core import Allowances, Core, Pipeline, UnicornCpu, zig
from mlptool_export.cores.cortex_m import TILE, LaneKernel
from mlptool_export.cores.kernel import Head, InputMethod, Kernel, KernelPrices, LayerJob, SharedPrices
from mlptool_export.cores.portable import kernels_in_c


@dataclass(frozen=True)
class WidenedKernel(LaneKernel):
    """Dense, from a copy in whole words. That saves every tile from extending each input's sign."""

    def supports(self, job: LayerJob) -> bool:
        return job.layer.input_low < 0 and super().supports(job)


DENSE = KernelPrices(weight=3.25, row=4, output=10, layer=75, input=5)
LISTED = KernelPrices(weight=3.4, row=5.3, output=10, layer=85, input=6)
COPIED = KernelPrices(weight=3.25, row=3, output=10, layer=85)

CORE = Core(
    name="m0plus",
    title="Cortex-M0+",
    condition=cortex_m.CONDITION,
    kernels=(
        *kernels_in_c(tile=4, weight=7.5, row=7, output=3),
        LaneKernel(InputMethod.DENSE, TILE, DENSE),
        LaneKernel(InputMethod.SKIP_ZEROS, TILE, LISTED),
        WidenedKernel(InputMethod.SKIP_ZEROS, TILE, COPIED, head=Head.ALL),
        LaneKernel(InputMethod.ONES, TILE, LISTED),
        Kernel(InputMethod.ONES_PACKED, TILE, LISTED),
    ),
    # The waits are an STM32G0's at 64 MHz: two for each word.
    prices=SharedPrices(entry=7, clamp=10, look_up=14, operation=10, fft_operation=9.7, flash_byte=0.5),
    allowances=Allowances(frame=200, spills=24, branch=10),
    preamble=cortex_m.PREAMBLE,
    unaided=cortex_m.unaided(".arch armv6-m"),
    compiler=zig(cortex_m.TRIPLE, "cortex_m0plus"),
    gcc=(*cortex_m.GCC, "-mcpu=cortex-m0plus"),
    emulator=UnicornCpu("thumb", "CORTEX_M0", Pipeline(stages=2)),
    thumb_level=0,
    faults_on_odd_addresses=True,
)
