"""The report's chart of how far samples lie from the training data, against the threshold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlptool.pages.report_signals import MOST_LABELS
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.task import OpenClassification

OCTAVES = 4  # to each side of the threshold, which stands in the middle of a logarithmic axis
BARS_PER_SIDE = 24


class ScoreRow(NamedTuple):
    label: str
    is_familiar: bool
    samples: int
    beyond: float  # the share of them
    bars: list[float]  # a histogram whose highest bar is 1


@dataclass(frozen=True)
class AlarmChart:
    alarm: str  # the answer beyond the threshold
    rows: list[ScoreRow]
    left_out: int  # labels
    farthest: float  # the highest score that there is
    ticks = (f"1/{2**OCTAVES}", f"1/{2 ** (OCTAVES // 2)}", "1", str(2 ** (OCTAVES // 2)), str(2**OCTAVES))


def alarm_chart(fixed: FixedModel, scores: Array, y: Array) -> AlarmChart | None:
    """Each label of the data has a row, also where several count as normal."""
    task, distance = fixed.task, fixed.distance
    if distance is None or not isinstance(task, OpenClassification):
        return None
    lead = scores[:, -1].astype(int) - scores[:, :-1].max(axis=1)
    octaves = np.log2(np.maximum(1 + lead / distance.rise, 2.0**-OCTAVES))
    # A bar includes its upper end, since a sample on the threshold raises no alarm.
    bars = (np.ceil(octaves / OCTAVES * BARS_PER_SIDE).astype(int) + BARS_PER_SIDE - 1).clip(0, 2 * BARS_PER_SIDE - 1)
    labels = np.unique(y)
    is_familiar = (task.expected(labels) != task.last_label) & task.is_scored(labels)
    rows = []
    for place in np.argsort(is_familiar, kind="stable")[:MOST_LABELS]:  # the unfamiliar are the last to be left out
        own = y == labels[place]
        counts = np.bincount(bars[own], minlength=2 * BARS_PER_SIDE)
        beyond, heights = float(np.mean(lead[own] > 0)), (counts / counts.max()).tolist()
        rows.append(ScoreRow(str(labels[place]), bool(is_familiar[place]), int(own.sum()), beyond, heights))
    rows.sort(key=lambda row: not row.is_familiar)
    return AlarmChart(task.last_label, rows, len(labels) - len(rows), distance.farthest / distance.threshold)
