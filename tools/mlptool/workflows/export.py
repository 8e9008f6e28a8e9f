"""Quantizing a saved model, checking the integers against the floats, and writing the folder."""

import math
from dataclasses import astuple, dataclass
from pathlib import Path

from mlptool.workflows.shared.results import PathName, Result, python_only
from mlptool.workflows.shared.scoring import OutputError, Samples, samples_for, score
from mlptool_export.cores import CORES
from mlptool_export.cores.footprint import footprint
from mlptool_export.emit.c_text import check_name
from mlptool_export.emit.canvas import canvas_footprint, canvas_heap_bound
from mlptool_export.emit.folder import DEFAULT_FOLDER, export
from mlptool_export.emit.targets import target_named
from mlptool_export.program.canvas import Canvas, CanvasSize
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import Comparison, compare
from mlptool_export.quantize.error_bound import error_bound
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load
from mlptool_trainer.model.formats import FORMATS

ALLOWED_DROP = 1.0  # points of accuracy, or hundredths of R squared


@dataclass(frozen=True)
class RoundingError:
    """How far one output of the integer model is from the float model's, in that output's units."""

    name: str
    worst_error: float  # on the samples
    span: float  # of the float output
    error_bound: float | None  # for any input in the model's range; None if none is proven


@dataclass(frozen=True)
class CoreMemory:
    flash_bytes: int
    ram_bytes: int
    flash_is_built: bool  # from an image; or else it is an estimate
    ram_is_built: bool


@dataclass(frozen=True)
class CanvasCost:
    """Upper bounds on what the functions for drawings add."""

    width: int
    height: int
    flash_bytes: int  # in C
    ram_bytes: int  # in C
    heap_bytes: int  # in MicroPython


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    format: str
    folder: Path
    float_accuracy: float | None  # None without labelled samples
    fixed_accuracy: float | None
    errors: list[OutputError]  # of a regression, against the true values
    on_training_samples: bool  # then the accuracies say nothing about new ones
    agreement: float
    worst_error: float  # of the output whose error is the largest share of its span
    output_span: float  # of that same output
    error_bound: float | None  # the largest of any output
    outputs: list[RoundingError]
    saturated: int  # samples
    parameter_bytes: int
    flash_bytes: int  # the most that any of the `cores` needs
    ram_bytes: int
    cores: dict[str, CoreMemory]
    stream: CoreMemory | None  # with its state, on the core that needs most
    canvas: CanvasCost | None
    fixed: FixedModel = python_only()
    target: str = python_only()
    checked_on: Samples = python_only()
    no_bound_because: str = python_only()


class AccuracyLost(MlptoolError):
    """The integers lose more than is allowed, so nothing was written. `result` has the figures."""

    def __init__(self, message: str, result: ExportResult) -> None:
        super().__init__(message)
        self.result = result


def export_file(
    model: PathName = DEFAULT_MODEL,
    output: PathName = DEFAULT_FOLDER,
    *,
    format: str | None = None,
    target: str = "c",
    name: str = "model",
    core: str | None = None,
    canvas: CanvasSize | None = None,
    learn: bool = False,
    states: int | None = None,
    data: PathName | None = None,
    allow_drop: float = ALLOWED_DROP,
) -> ExportResult:
    """`mlptool export`. `format` is "q15", "q7" or "q4"; by default, what the model was trained for."""
    check_name(name)
    target_named(target)
    if core is not None and core not in CORES:
        raise MlptoolError(f"unknown core {core!r}: choose {', '.join(CORES)}")
    fixed = quantize(load(model), format, learn=learn, states=states)
    canvas_cost = None if canvas is None else _cost_of(Canvas(fixed, canvas))
    samples = samples_for(Path(model), fixed.model, data)
    comparison, bound = compare(fixed, samples.x, samples.y), error_bound(fixed)
    bounds = [None] * fixed.output_count if bound.values is None else bound.values.tolist()
    errors = zip(
        fixed.model.output_names, comparison.worst_errors.tolist(), comparison.spans.tolist(), bounds, strict=True
    )
    memory = _memory(fixed, core, target)
    streams = _memory(fixed, core, target, of_stream=True).values() if fixed.stream else ()
    result = ExportResult(
        format=fixed.format.name,
        folder=Path(output),
        float_accuracy=comparison.float_accuracy,
        fixed_accuracy=comparison.fixed_accuracy,
        errors=[] if samples.y is None else score(fixed.model, comparison.answers, samples.y)[1],
        on_training_samples=samples.are_learned,
        agreement=comparison.agreement,
        worst_error=comparison.worst_error,
        output_span=comparison.span,
        error_bound=None if bound.values is None else float(bound.values.max()),
        outputs=[RoundingError(*figures) for figures in errors],
        saturated=int(fixed.saturates(samples.x).sum()),
        parameter_bytes=fixed.parameter_bytes,
        flash_bytes=max(need.flash_bytes for need in memory.values()),
        ram_bytes=max(need.ram_bytes for need in memory.values()),
        cores=memory,
        stream=max(streams, key=lambda need: need.ram_bytes, default=None),
        canvas=canvas_cost,
        fixed=fixed,
        target=target,
        checked_on=samples,
        no_bound_because=bound.obstacle,
    )
    if loses_too_much(comparison, allow_drop):
        loss = f"{fixed.format.name.upper()} loses {100 * comparison.drop:.1f} points"
        raise AccuracyLost(f"{loss}, so nothing was written; {remedies(fixed, comparison)}", result)
    export(fixed, output, name, target, Path(model), core=core, canvas=canvas)
    return result


def _memory(fixed: FixedModel, core: str | None, target: str, of_stream: bool = False) -> dict[str, CoreMemory]:
    """Only an export of C for one core is built: building for all would take several times as long as exporting."""
    size = footprint
    if core and target_named(target).c_folder:
        from mlptool.emulation.sizes import sizes as size  # slow to import
    cores = [core] if core else [each.name for each in CORES.values() if each.gcc]
    return {each: CoreMemory(*astuple(size(fixed, each, of_stream))) for each in cores}


def _cost_of(canvas: Canvas) -> CanvasCost:
    size = canvas_footprint(canvas)
    return CanvasCost(canvas.width, canvas.height, size.flash, size.ram, canvas_heap_bound(canvas))


def loses_too_much(comparison: Comparison, allow_drop: float) -> bool:
    return round(100 * comparison.drop, 6) > allow_drop


def remedies(fixed: FixedModel, comparison: Comparison) -> str:
    form, widest = fixed.format.name, next(iter(FORMATS))
    if comparison.float_accuracy is None:
        remedy = "check on real samples with --data"
    elif form == widest:
        remedy = "check the data for extreme values"
    elif form == fixed.model.number_format:
        remedy = f"use --{widest}"
    else:
        remedy = f"train with --format {form}, use --{widest}"
    return f"{remedy}, or pass --allow-drop {math.floor(100 * comparison.drop) + 1}"
