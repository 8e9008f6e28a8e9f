"""The figures at the top of the report."""

import math
import statistics
from typing import NamedTuple

from mlptool.pages.report_signals import MOST_LABELS
from mlptool.pages.report_tables import percent
from mlptool.workflows.shared.scoring import alarm_shares, hides_small_classes, recall_of, score
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import Comparison
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.float_model import Model


class Tile(NamedTuple):
    title: str
    figure: str
    remark: str


def score_tiles(model: Model, comparison: Comparison, outputs: Array, y: Array) -> list[Tile]:
    task, answers = model.task, model.task.answers(outputs)
    accuracies = {"in fixed point": comparison.fixed_accuracy, "in float": comparison.float_accuracy}
    tiles = [Tile(task.measure, task.format_score(each), how) for how, each in accuracies.items() if each is not None]
    if hides_small_classes(comparison.fixed_accuracy, recall := recall_of(task, answers, y)):
        tiles.insert(0, Tile("Mean recall", f"{statistics.fmean(recall.values()):.2%}", "over the uneven classes"))
    if errors := score(model, answers, y)[1]:
        error = min(errors, key=lambda each: math.inf if each.r_squared is None else each.r_squared)
        units = f"in the units of {error.name}" + (", the output that fits worst" if len(errors) > 1 else "")
        tiles.append(Tile("Typical prediction error", _amount(error.rms), f"rms, {units}"))
        tiles.append(Tile("Worst prediction error", _amount(error.worst), units))
    if model.clusters and (shares := alarm_shares(task, answers, y)):
        wanted = f"of the familiar samples; set for {percent(model.clusters.false_alarms)}"
        others = "of the unfamiliar samples" if shares.caught is not None else "name unfamiliar samples with --data"
        tiles += [Tile("False alarms", _share(shares.false), wanted), Tile("Caught", _share(shares.caught), others)]
        tiles += [
            Tile("Alarms", _share(share), f"for {label}, which could be normal or a fault")
            for label, share in list(shares.unscored.items())[:MOST_LABELS]
        ]
    return tiles


def integer_tiles(fixed: FixedModel, comparison: Comparison) -> list[Tile]:
    rounding = percent(comparison.worst_error / comparison.span)
    return [
        Tile("Rounding error", rounding, "of the output span, at worst, against float"),
        Tile("Parameters", f"{fixed.parameter_bytes:,} B", f"in {fixed.format.name.upper()}"),
    ]


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _share(share: float | None) -> str:
    return "not tried" if share is None else f"{share:.1%}"
