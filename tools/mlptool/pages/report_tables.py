"""The report's tables on the layers' integers and on the boards."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from mlptool.board.capacity import fits, needs, timing_on
from mlptool.emulation.sizes import sizes
from mlptool.workflows.shared.scoring import score
from mlptool_export.cores.footprint import Footprint
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.cores.plan import plan
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import LAYER_SAMPLES, layer_errors
from mlptool_export.quantize.error_bound import bound_text, error_bound
from mlptool_export.quantize.quantizer import quantize
from mlptool_firmware.boards import BOARDS, Board
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import FORMATS


@dataclass(frozen=True)
class ReportTable:
    key: str
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    remark: str


def percent(share: float) -> str:
    """With two digits, however small."""
    return f"{share:.{min(max(-1 - math.floor(math.log10(share)), 0), 6) if share else 0}%}"


def microseconds_on(fixed: FixedModel, board: Board) -> float:
    return 1e6 * cycles_on_chip(fixed, board.chip.core, timing_on(fixed, board)) / board.clock_hz


def duration(microseconds: float) -> str:
    if microseconds >= 1000:
        return f"{microseconds / 1000:,.1f} ms"
    return f"{microseconds:.{0 if microseconds >= 10 else 1}f} \u00b5s"


def error_table(model: Model, outputs: Array, y: Array) -> ReportTable:
    return ReportTable(
        "errors",
        "Prediction errors",
        ("output", "typical (rms)", "worst", model.task.measure),
        [
            (
                error.name,
                f"{error.rms:.4g}",
                f"{error.worst:.4g}",
                "none" if error.r_squared is None else model.task.format_score(error.r_squared),
            )
            for error in score(model, outputs, y)[1]
        ],
        "How far the integer model's answers are from the true values, in each output's own units.",
    )


def layer_table(fixed: FixedModel, x: Array, spans: Array) -> ReportTable:
    rows: list[tuple[str, ...]] = [
        (
            f"{layer.inputs} \u2192 {layer.outputs}",
            percent(error),
            layer.activation,
            f"{fixed.format.bits} bits, scale per {'layer' if layer.gains is None else 'neuron'}",
            f"{layer.step:.3g}",
            " to ".join(f"{end * layer.step:,.5g}" for end in layer.output_range),
        )
        for layer, error in zip(fixed.layers, layer_errors(fixed, x), strict=True)
    ]
    bound = error_bound(fixed)
    proven = (
        f"No bound is proven, as {bound.obstacle}."
        if bound.values is None
        else "For inputs in the model's range, the outputs' rounding error is provably at most "
        f"{bound_text(bound.values, spans)}."
    )
    checked = min(len(x), LAYER_SAMPLES)
    inputs = f"{fixed.input_dtype.name}, {'as they are' if fixed.encoding.is_raw else 'from the encode function'}"
    return ReportTable(
        "layers",
        f"Layers in {fixed.format.name.upper()}",
        ("layer", "rounding error", "activation", "weights", "output step", "output range"),
        rows,
        f"Inputs are {inputs}; outputs have 16 bits and sums 32. A rounding error is the worst difference from float, "
        f"as a share of the span of the layer's outputs, over {checked:,} samples. {proven}",
    )


def board_table(fixed: FixedModel) -> ReportTable:
    listens = bool(fixed.stream and fixed.model.sample_format.rate)
    smaller = cache(lambda name: quantize(fixed.model, name, learn=bool(fixed.learning)))
    rows: list[tuple[str, ...]] = []
    cores = list(dict.fromkeys(board.chip.core for board in BOARDS.values()))
    with ThreadPoolExecutor() as builds:
        on_core = dict(
            zip(cores, builds.map(lambda core: sizes(fixed, core, bool(fixed.part_numbers)), cores), strict=True)
        )
    for board in BOARDS.values():
        size, need = on_core[board.chip.core], needs(fixed, board)
        if fits(fixed, board, need):
            fit = ["yes", duration(microseconds_on(fixed, board)), *([_keeping_up(fixed, board)] if listens else [])]
        else:
            fit = [_obstacle(fixed, board, need, smaller), "", *[""] * listens]
        flash = _use(size.flash, size.flash_is_built, board.flash_bytes)
        rows.append((board.name, *fit, flash, _use(size.ram, size.ram_is_built, board.ram_bytes)))
    remark = (
        "Time is an estimate for one typical whole sample, with the waits for flash; mlptool bench counts the cycles. "
        f"Flash and RAM are those of the {'stream' if fixed.part_numbers else 'model'} alone, with its stack, "
        'built and emulated; with "about", they are estimates. A model fits if there is room for the test firmware too.'
    )
    if fixed.part_numbers:
        remark += " mlptool test shows a longer time, since it pushes each sample into a stream, a reading at a time."
    if listens:
        remark += " A stream computes only what is new; a board keeps up if that takes under 100% of its time."
    header = ("board", "fits", "time", *["keeps up"] * listens, "flash, KiB", "RAM, KiB")
    return ReportTable("boards", "Boards", header, rows, remark)


def _obstacle(fixed: FixedModel, board: Board, need: Footprint, in_format: Callable[[str], FixedModel]) -> str:
    excesses = {"flash": need.flash - board.flash_bytes, "RAM": need.ram - board.ram_bytes}
    about = "" if need.flash_is_built else "about "
    lacking = (
        " and ".join(f"{about}{excess:,} B of {name}" for name, excess in excesses.items() if excess > 0) or "stack"
    )
    formats = (form.name for form in FORMATS.values() if form.bits < fixed.format.bits and not fixed.distance)
    remedy = next((f"export --{name} fits" for name in formats if fits(in_format(name), board)), None)
    otherwise = "use fewer inputs" if fixed.distance else f"try train --fit {board.name}"
    return f"no, it lacks {lacking}; {remedy or otherwise}"


def _keeping_up(fixed: FixedModel, board: Board) -> str:
    stream, rate, planned = fixed.stream, fixed.model.sample_format.rate, plan(fixed, board.chip.core).operations
    assert stream and rate
    whole = sum(each.cycles * each.operation.runs for each in planned)
    step = sum(each.cycles * (stream.runs_in_step(each.operation) if each.operation.stride else 1) for each in planned)
    busy = microseconds_on(fixed, board) / 1e6 * step / whole * rate / stream.step
    return f"{'yes' if busy < 1 else 'no'}, {percent(busy)} busy"


def _use(needed: int, is_built: bool, available: int) -> str:
    return f"{'' if is_built else 'about '}{needed / 1024:,.1f} of {available / 1024:,.6g}"
