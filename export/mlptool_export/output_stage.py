"""What turns a sum into an output: a shift, a clamp and, for curved activations, a table."""

import math
from dataclasses import dataclass

import numpy as np

from mlptool_export.formats import NumberFormat
from mlptool_trainer.activations import Activation
from mlptool_trainer.arrays import Array

MAX_SHIFT = 24
TABLE_PEAK = 2**14  # neighbouring entries then differ by less than 2 ** 15


@dataclass(frozen=True, eq=False)
class OutputStage:
    shift: int
    low: int
    high: int
    step: float
    offset: float  # added to the sum, in its own units, before the shift
    table: Array | None = None
    fraction_bits: int = 0


def has_table(activation: Activation) -> bool:
    return activation.name not in ("identity", "relu", "clip", "threshold")


def flat_beyond(activation: Activation) -> float:
    """The sum past which the function stays within 4e-5 of its limit."""
    reach = {"tanh": 5.5, "sigmoid": 11.0, "symmetric-sigmoid": 11.0, "gaussian": 3.3}.get(activation.name, math.inf)
    return reach / (abs(activation.alpha) or 1) if activation.name in ("symmetric-sigmoid", "gaussian") else reach


def table_reach(activation: Activation, reach: float) -> float:
    """Halving keeps the number of different tables small, so that layers can share one."""
    flat = flat_beyond(activation)
    return reach if flat == math.inf else flat / 2.0 ** max(0, math.floor(math.log2(flat / reach)))


def finest_level(activation: Activation, reach: float, levels: int) -> float:
    """The smallest step between shifted sums that still covers ±`reach`."""
    if has_table(activation):
        return table_reach(activation, reach) / 2**15
    return float(np.abs(activation(np.array([-reach, reach]))).max() or reach) / levels


def output_stage(activation: Activation, unit: float, reach: float, levels: int, form: NumberFormat) -> OutputStage:
    """For sums in steps of `unit` that matter up to ±`reach`, and outputs within ±`levels`."""
    if activation.name == "threshold":
        return OutputStage(0, 0, 1, 1.0, 1)
    if has_table(activation):
        return _curve(activation, unit, table_reach(activation, reach), levels, form)
    lowest, highest = activation(np.array([-math.inf, math.inf]))
    shift = _doublings(unit, finest_level(activation, reach, levels))
    step = unit * 2**shift
    low, high = (round(float(np.clip(end / step, -levels - 1, levels))) for end in (lowest, highest))
    return OutputStage(shift, low, high, step, 2**shift // 2)


def _curve(activation: Activation, unit: float, reach: float, levels: int, form: NumberFormat) -> OutputStage:
    half, most_fraction_bits = (1, 15) if activation.name == "leaky-relu" else (form.table_segments // 2, 8)
    segment_bits = _doublings(unit * half, reach)
    fraction_bits = min(segment_bits, most_fraction_bits)
    shift = segment_bits - fraction_bits
    values = activation(np.arange(-half, half + 1) * unit * 2.0**segment_bits)
    step = (float(np.abs(values).max()) or 1.0) / min(levels + 1, TABLE_PEAK - 1)
    table = np.rint(values / step).astype(np.int16)
    end = half << fraction_bits
    return OutputStage(shift, -end, end - 1, step, 2**shift // 2, table, fraction_bits)


def _doublings(start: float, goal: float) -> int:
    return max(0, math.ceil(math.log2(goal / start) - 1e-9))
