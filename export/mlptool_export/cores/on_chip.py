"""A model's cycles, roughly and without compiling: its core's, and on a real chip the waits for its flash."""

from dataclasses import replace

from mlptool_export.cores.footprint import constant_bytes
from mlptool_export.cores.plan import plan
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware.timing import NO_WAITS, Timing

WEIGHTS_IN_RAM = "-DMLP_WEIGHTS_IN_RAM"
CALL_CYCLES, CYCLES_PER_SCORE = 40, 6  # around the operations: the call, and finding the highest score
TAKEN_BRANCH_SHARE = 0.02  # of the cycles, since the kernels' loops are unrolled


def cycles_on_chip(
    fixed: FixedModel,
    core_name: str,
    timing: Timing = NO_WAITS,
    weights_in_ram: bool = False,
    meets_zeros: bool = True,
    step: int | None = None,
) -> int:
    """The mean per inference; or without `meets_zeros`, the worst case. `mlptool bench` counts them.

    With `step`, they are for so many readings of a stream, which computes only what is new."""
    planned = plan(fixed, core_name)
    cycles, bytes_read, look_ups = float(CALL_CYCLES + CYCLES_PER_SCORE * fixed.output_count), 0.0, 0
    for each in planned.operations:
        period = each.operation.destination.period
        runs = min(step // period, each.operation.runs) if step and period else each.operation.runs
        cycles += runs * each.cycles
        bytes_read += runs * each.stage.bytes_read
        if chosen := each.dense:
            kernel, job, prices = chosen.kernel, replace(chosen.job, meets_zeros=meets_zeros), planned.core.prices
            cycles += runs * (kernel.cycles(job, prices) - kernel.cycles(chosen.job, prices))
            bytes_read += runs * chosen.packed.size * kernel.visited_share(job) if timing.wait_states else 0
            look_ups += runs * job.layer.outputs * (job.layer.table is not None)
    waits = 0.0
    if timing.wait_states and not weights_in_ram and constant_bytes(planned) > timing.cache_bytes:
        waits = timing.waits_for(bytes_read) + look_ups * timing.wait_states
    return round(timing.cycles(cycles * (1 + timing.slower_refill * TAKEN_BRANCH_SHARE), waits))
