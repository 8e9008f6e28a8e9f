"""One self-contained HTML page about a model, its integers and the boards that it fits."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mlptool.pages import charts
from mlptool.pages.report_alarms import alarm_chart
from mlptool.pages.report_classes import class_results
from mlptool.pages.report_signals import signal_view
from mlptool.pages.report_stages import stage_table
from mlptool.pages.report_tables import board_table, error_table, layer_table
from mlptool.pages.report_tiles import integer_tiles, score_tiles
from mlptool.workflows.shared.scoring import Samples
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import Comparison
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.finding import BUNDLED_DIGITS
from mlptool_trainer.data.held_out import Origin
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification, Rejecting

SIGNATURE = b'<meta name="generator" content="mlptool report">'
NO_SAMPLES = "To see accuracy and mistakes, name some samples with --data."
MOST_SCATTERS = 12


def make_report(name: str, fixed: FixedModel, origin: Origin | None, samples: Samples, comparison: Comparison) -> str:
    model, x, y = fixed.model, samples.x, samples.y
    page: dict[str, object] = {"results": None, "alarms": None, "signals": None, "scatters": []}
    tiles = integer_tiles(fixed, comparison)
    tables = [
        *([stage_table(fixed)] if fixed.features or fixed.distance or fixed.stream else []),
        *([layer_table(fixed, x, comparison.spans)] if fixed.layers else []),
        board_table(fixed),
    ]
    if y is not None:
        scores = fixed.run(fixed.encode(x))
        outputs = fixed.decode(scores)
        tiles[:0] = score_tiles(model, comparison, outputs, y)
        page |= {"alarms": alarm_chart(fixed, scores, y), "signals": signal_view(model, x, y)}
        if isinstance(fixed.task, Classification):
            if (scored := fixed.task.is_scored(y)).any():
                page["results"] = class_results(model, fixed.task, x[scored], y[scored], outputs[scored])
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
        notes=[*samples.notes, *([NO_SAMPLES] if y is None else [])],
        has_honest_score=y is not None and samples.are_new,
        tiles=tiles,
        plot=charts,
        curves=[charts.curve(title, values) for title, values in model.history.items() if values],
        tables=tables,
    )


def _breakable(label: str) -> Markup:
    """A browser breaks a line at a space or a hyphen, but must be told that it may at an underscore."""
    return Markup("_<wbr>").join(label.split("_"))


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
    learned = " and ".join(map(_data_name, (origin.data, *origin.options.add)))
    return f"Trained on {learned}" + (f", with {_data_name(origin.test)} as its test data." if origin.test else ".")


def _data_name(path: Path) -> str:
    """A report gets passed around, so it does not say where on the disk the data lies."""
    if path == BUNDLED_DIGITS:
        return "the bundled UCI digits (Alpaydin and Kaynak)"
    return path.resolve().name if path.is_absolute() or not path.name else path.as_posix()


def _scatters(model: Model, y: Array, outputs: Array) -> list[charts.Chart]:
    true, names = y.reshape(outputs.shape), model.output_names[:MOST_SCATTERS]
    return [charts.predicted_against_true(name, true[:, i], outputs[:, i]) for i, name in enumerate(names)]
