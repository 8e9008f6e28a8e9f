"""One self-contained HTML page about a model, its integers and the boards that it fits."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mlptool.pages import charts
from mlptool.pages.report_alarms import alarm_chart
from mlptool.pages.report_classes import class_results
from mlptool.pages.report_events import event_view
from mlptool.pages.report_gallery import galleries
from mlptool.pages.report_signals import signal_view
from mlptool.pages.report_stages import stage_table
from mlptool.pages.report_tables import board_table, error_table, layer_table
from mlptool.pages.report_tiles import integer_tiles, score_tiles
from mlptool.workflows.shared.scoring import Samples, data_name
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import Comparison
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.damage import Doubt
from mlptool_trainer.data.held_out import Origin
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification, Rejecting

SIGNATURE = b'<meta name="generator" content="mlptool report">'
NO_SAMPLES = "To see accuracy and mistakes, name some samples with --data."
MOST_SCATTERS = 12
CURVE_TITLES = {"training error": "training error, as the outputs' squared error per sample"}


def make_report(
    name: str,
    fixed: FixedModel,
    origin: Origin | None,
    samples: Samples,
    comparison: Comparison,
    doubts: list[tuple[Doubt, Array]],
    refusal: str | None,
) -> str:
    """`refusal` says why `export` would not write these integers."""
    model, x, y = fixed.model, samples.x, samples.y
    page: dict[str, object] = {"results": None, "alarms": None, "signals": None, "scatters": [], "galleries": []}
    events = event_view(fixed, samples)
    tiles = integer_tiles(fixed, comparison)
    tables = [
        *events.tables,
        *([stage_table(fixed)] if fixed.features or fixed.distance or fixed.stream else []),
        *([layer_table(fixed, x, comparison.spans)] if fixed.layers else []),
        board_table(fixed),
    ]
    if y is not None:
        scores = fixed.run(fixed.encode(x))
        outputs = fixed.decode(scores)
        tiles[:0] = [*events.tiles, *score_tiles(model, comparison, outputs, y)]
        page["galleries"] = galleries(model, samples, outputs, doubts)
        page |= {"alarms": alarm_chart(fixed, scores, y), "signals": signal_view(model, x, y)}
        if isinstance(fixed.task, Classification):
            if (scored := fixed.task.is_scored(y)).any():
                page["results"] = class_results(fixed.task, y[scored], outputs[scored])
        else:
            page["scatters"] = _scatters(model, y, outputs)
            tables.insert(0, error_table(model, outputs, y))

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["breakable"] = _breakable
    return templates.get_template("report.html").render(
        page,
        name=name,
        summary=_summary(model),
        data=f"{_training_data(origin)} Checked on {samples.description}.",
        refusal=refusal,
        notes=[*samples.notes, *([NO_SAMPLES] if y is None else [])],
        has_honest_score=y is not None and samples.are_new,
        tiles=tiles,
        plot=charts,
        curves=[
            *events.charts,
            *(
                charts.curve(CURVE_TITLES.get(title, title), values)
                for title, values in model.history.items()
                if values
            ),
        ],
        tables=tables,
    )


def _breakable(label: str) -> Markup:
    """A browser breaks a line at a space or a hyphen, but must be told that it may at _ and /."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=.)", label))


def _summary(model: Model) -> str:
    features = f" The board first computes its inputs: {model.front_end.description}." if model.front_end else ""
    if isinstance(model.task, Anomaly):
        return f"A {model.shape_text} model of what is normal.{features}"
    kind = "classifier" if isinstance(model.task, Classification) else "regression"
    rejection = " that can also answer unknown" if isinstance(model.task, Rejecting) else ""
    epochs = max(map(len, model.history.values()), default=0)
    origin = f"trained for {epochs:,} epochs ({model.stop_reason})" if epochs else "imported"
    return f"A {model.shape_text} {kind}{rejection}, {origin}.{features}"


def _training_data(origin: Origin | None) -> str:
    if origin is None:
        return "Its training data is not on record."
    learned = " and ".join(map(data_name, (origin.data, *origin.options.add)))
    return f"Trained on {learned}" + (f", with {data_name(origin.test)} as its test data." if origin.test else ".")


def _scatters(model: Model, y: Array, outputs: Array) -> list[charts.Chart]:
    true, names = y.reshape(outputs.shape), model.output_names[:MOST_SCATTERS]
    return [charts.predicted_against_true(name, true[:, i], outputs[:, i]) for i, name in enumerate(names)]
