"""A bound on the cycles and the stack of one call, for any input.

Time depends on the data in two ways. Zeros are skipped, so the code is timed in a build that skips none. And clamps
and comparisons branch, so each of them is allowed the difference between its fastest and its slowest way."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlptool.emulation.measure import Compiler, measure
from mlptool_export.cores import PORTABLE
from mlptool_export.cores.core import Allowances
from mlptool_export.cores.plan import ModelPlan, PlannedOperation, plan
from mlptool_export.cores.portable import SMALLEST_TILE
from mlptool_export.emit.c_source import compiled_files
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.tools import compile_c
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.arrays import Array

_TAKEN_BRANCH_SHARE = 0.5  # of the cycles by which two ways differ, since a taken branch takes two at least
_LINES_PER_LOOK_UP = 2  # it reads two neighbours in a table
_COMPARISONS_PER_SCORE, _DEBOUNCER_COMPARISONS = 4, 10  # from the scores to an event


@dataclass(frozen=True)
class WorstCase:
    cycles: int
    ram_bytes: int


def worst_case(
    fixed: FixedModel,
    core_name: str,
    folder: Path,
    flags: Sequence[str] = ("-O2",),
    compiler: Compiler = compile_c,
    name: str = "model",
    timing: Timing = NO_WAITS,
) -> WorstCase:
    has_assembly = len(compiled_files(folder, name)) > 1  # an export for the portable core has none
    planned = plan(fixed, core_name if has_assembly else PORTABLE.name)
    inputs, odd = extreme_inputs(fixed), planned.core.faults_on_odd_addresses
    as_it_is, skipping_nothing = (
        measure(core_name, folder, inputs, fixed.output_count, [*flags, *more], compiler, name, odd, timing)
        for more in ([], ["-DMLP_SKIP_NOTHING"])
    )
    cycles = max(as_it_is.cycles.max(), skipping_nothing.cycles.max())
    runs = [each.runs for each in fixed.program.operations]
    return WorstCase(int(cycles + _allowance(planned, runs, fixed.output_count - 1, timing)), as_it_is.ram_bytes)


def step_allowance(fixed: FixedModel, core_name: str, timing: Timing) -> int:
    """What the data can add to one step of `model_listen` in a build that skips no zeros."""
    assert fixed.stream
    runs = [fixed.stream.runs_in_step(each) if each.stride else 1 for each in fixed.program.operations]
    comparisons = _COMPARISONS_PER_SCORE * fixed.output_count + _DEBOUNCER_COMPARISONS
    return int(_allowance(plan(fixed, core_name), runs, comparisons, timing))


def _allowance(planned: ModelPlan, runs: list[int], comparisons: int, timing: Timing) -> float:
    """For so many runs of each operation, and further comparisons of the scores."""
    allowances, counted = planned.core.allowances, list(zip(runs, planned.operations, strict=True))
    branching = sum(count * _branch_allowance(each, allowances) for count, each in counted)
    branching += comparisons * allowances.branch
    # Extreme inputs all read the ends of a table, which stay in the cache. Others may miss it each time.
    tabled = ((count, each) for count, each in counted if each.dense and each.dense.job.layer.table is not None)
    waits = sum(count * each.stage.outputs for count, each in tabled) * _LINES_PER_LOOK_UP * timing.wait_states
    return timing.cycles(branching * (1 + timing.slower_refill * _TAKEN_BRANCH_SHARE), waits)


def extreme_inputs(fixed: FixedModel) -> Array:
    """None holds a zero, since a run of four zero bytes is skipped before any of them is tested."""
    limits = np.iinfo(fixed.input_dtype)
    rows = np.repeat([[limits.max], [limits.min or 1]], fixed.sample_length, axis=1)
    if len(fixed.program.routines) > 1:  # it has features, to which a constant is silence
        rows[1] = np.random.default_rng(0).choice([limits.min, limits.max], fixed.sample_length)
    return rows.astype(fixed.input_dtype)


def _branch_allowance(planned: PlannedOperation, allowances: Allowances) -> int:
    """For one run."""
    if planned.dense is None:
        return planned.stage.branching * allowances.branch
    layer, kernel = planned.dense.job.layer, planned.dense.kernel
    branches = layer.outputs
    if layer.clamps_inputs:  # C that reads an array clamps it again for each tile
        sweeps = 1 if kernel.in_assembly or kernel.method.is_listed else -(-layer.outputs // SMALLEST_TILE)
        branches += layer.inputs * sweeps
    products = layer.outputs * ((layer.gains is not None) + (layer.table is not None))
    products += 0 if kernel.in_assembly else layer.weights.size
    return branches * allowances.branch + products * allowances.product
