"""The report's tables on the layers' integers and on the boards."""

import math
from dataclasses import dataclass

from mlptool.board.capacity import fits, needs, timing_on
from mlptool.workflows.shared.scoring import score
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.comparison import LAYER_SAMPLES, layer_errors
from mlptool_export.quantize.error_bound import bound_text, error_bound
from mlptool_firmware.boards import BOARDS, Board
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.float_model import Model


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
    rows: list[tuple[str, ...]] = []
    for board in BOARDS.values():
        flash, ram = needs(fixed, board)
        fit = ("yes", duration(microseconds_on(fixed, board))) if fits(fixed, board) else ("no", "")
        rows.append((board.name, *fit, _use(flash, board.flash_bytes), _use(ram, board.ram_bytes)))
    return ReportTable(
        "boards",
        "Boards",
        ("board", "fits", "time", "flash, KiB", "RAM, KiB"),
        rows,
        "Estimated without compiling, not measured on hardware; mlptool bench counts the cycles. Time is for a "
        "typical input, with the waits for flash. Flash and RAM include the test firmware and the stack.",
    )


def _use(needed: int, available: int) -> str:
    return f"{needed / 1024:,.1f} of {available / 1024:,.6g}"
