"""Writing one HTML page about a model."""

from dataclasses import dataclass
from pathlib import Path

from mlptool.pages.report import SIGNATURE, make_report
from mlptool.workflows.export import ALLOWED_DROP, loses_too_much, remedies
from mlptool.workflows.shared.files import as_exported
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result
from mlptool.workflows.shared.scoring import samples_for
from mlptool_export.emit.folder import DEFAULT_FOLDER, load_export
from mlptool_export.quantize.comparison import compare
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.data.held_out import load_doubts, load_origin
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.files import write_whole
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load

DEFAULT_REPORT = Path("report.html")
SIGNATURE_REACH = 1000  # bytes from the start of the page


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    report: Path
    float_accuracy: float | None  # None without labelled samples
    fixed_accuracy: float | None


def report(
    model: PathName = DEFAULT_MODEL,
    output: PathName = DEFAULT_REPORT,
    *,
    data: PathName | None = None,
    format: str | None = None,
    build: PathName | None = None,
    reporter: Reporter = SILENT,
) -> ReportResult:
    """`mlptool report`. Without `format`, it describes the export in `build`, or in build/ if that is this model's."""
    model_path, page = Path(model), Path(output)
    _check_replaceable(page)
    floats = load(model_path)
    if build is not None and not load_export(build).fixed.model.is_same_as(floats):
        raise MlptoolError(f"{build} holds the export of another model than {model_path}; export it again")
    fixed = quantize(floats, format) if format else as_exported(floats, build or DEFAULT_FOLDER)
    samples = samples_for(model_path, floats, data)
    for note in samples.notes:
        reporter.say(note)
    comparison = compare(fixed, samples.x, samples.y)
    refusal = None
    if loses_too_much(comparison, ALLOWED_DROP):
        loss = f"{fixed.format.name.upper()} loses {100 * comparison.drop:.1f} points"
        reporter.say(refusal := f"{loss}, so mlptool export would refuse it; {remedies(fixed, comparison)}.")
    origin, doubts = load_origin(model_path, floats), load_doubts(model_path, floats)
    text = make_report(model_path.name, fixed, origin, samples, comparison, doubts, refusal)
    write_whole(page, text.encode(errors="replace"))
    return ReportResult(report=page, float_accuracy=comparison.float_accuracy, fixed_accuracy=comparison.fixed_accuracy)


def _check_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if SIGNATURE not in file.read(SIGNATURE_REACH):
                raise MlptoolError(f"{path} exists and is not an mlptool report; delete it or choose another with -o")
