"""The report's part on listening: what each threshold costs in misses and in false events."""

from typing import NamedTuple

from mlptool.pages import charts
from mlptool.pages.report_gallery import short_name
from mlptool.pages.report_tables import ReportTable
from mlptool.pages.report_tiles import Tile
from mlptool.workflows.shared.events import EventScore, listening_to
from mlptool.workflows.shared.scoring import Samples
from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.wording import counted

OTHER_THRESHOLDS = 0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10
MOST_EVENTS = 15  # that are listed, of each kind


class EventView(NamedTuple):
    tiles: list[Tile]
    charts: list[charts.Chart]
    tables: list[ReportTable]


def event_view(fixed: FixedModel, samples: Samples) -> EventView:
    if (listening := listening_to(fixed, samples.recordings())) is None:
        return EventView([], [], [])
    own = listening.score()
    unit = "false events an hour" if own.hours else "false events"
    amid = f"{len(own.false):,} in {60 * own.hours:.3g} minutes of background" if own.hours else "amid the background"
    tiles = [
        Tile(
            "Events found once",
            f"{own.once / own.events:.1%}" if own.events else "not tried",
            f"{own.once:,} of {counted(own.events, 'event')}",
        ),
        Tile(unit.capitalize(), f"{_false(own):,.1f}" if own.hours else f"{len(own.false):,}", amid),
    ]
    curves = []
    if fixed.layers and own.events and (rule := fixed.model.event_rule) and rule.background:
        scores = sorted([own, *map(listening.score, OTHER_THRESHOLDS)], key=lambda score: score.threshold)
        points = [(_false(each), 100 * len(each.missed) / own.events) for each in scores]
        remark = f"The dot is the model's threshold, {own.threshold:g}. A higher one misses more."
        curves.append(charts.trade_off("Missed events, %", unit, points, scores.index(own), remark))
    kinds = {"missed": own.missed, "wrong": own.wrong, "false": own.false}
    rows: list[tuple[str, ...]] = [
        (short_name(each, each.label), kind, each.label)
        for kind, events in kinds.items()
        for each in events[:MOST_EVENTS]
    ]
    remark = f"{len(rows)} of {sum(map(len, kinds.values())):,}; mlptool evaluate --verbose lists them all."
    table = ReportTable("events", "Mistakes in listening", ("where", "mistake", "event"), rows, remark)
    return EventView(tiles, curves, [table] * bool(rows))


def _false(score: EventScore) -> float:
    return score.false_per_hour or len(score.false)
