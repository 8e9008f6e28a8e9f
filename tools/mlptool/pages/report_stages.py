"""The report's table of where a board's time goes."""

from mlptool.board.capacity import fits
from mlptool.pages.report_tables import ReportTable, duration, microseconds_on
from mlptool_export.cores.plan import plan
from mlptool_export.program.dense import DenseStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware.boards import BOARDS, Board
from mlptool_trainer.features.composition import FramedStage
from mlptool_trainer.features.stage import Stage

TYPICAL_BOARDS = ("uno", "pico", "nano-33-ble", "esp32")  # one for each common core


def stage_name(stage: Stage) -> str:
    if isinstance(stage, FramedStage):
        return stage_name(stage.per_frame)
    return "dense layer" if isinstance(stage, DenseStage) else stage.kind


def stage_table(fixed: FixedModel) -> ReportTable:
    boards = [BOARDS[name] for name in TYPICAL_BOARDS]
    columns = [_times(fixed, board) for board in boards]
    rows = []
    for each in fixed.program.operations:
        numbers = f"{each.stage.inputs:,} \u2192 {each.stage.outputs:,}" + f", {each.runs:,} times" * (each.runs > 1)
        rows.append((stage_name(each.stage), numbers, *(times[each.number - 1] for times in columns)))
    totals = (duration(microseconds_on(fixed, board)) if fits(fixed, board) else "does not fit" for board in boards)
    streaming = " A stream keeps the frames that it has, so its steps cost less." if _reuses_frames(fixed) else ""
    return ReportTable(
        "stages",
        "Time of each stage",
        ("stage", "numbers", *TYPICAL_BOARDS),
        [*rows, ("in all", f"{fixed.sample_length:,} \u2192 {fixed.output_count:,}", *totals)],
        f"For one whole sample, estimated without compiling; mlptool bench counts the cycles.{streaming}",
    )


def _times(fixed: FixedModel, board: Board) -> list[str]:
    """The board's whole time, with its waits for flash, is shared out by each operation's cycles."""
    if not fits(fixed, board):
        return ["\u2013"] * len(fixed.program.operations)
    cycles = [each.operation.runs * each.cycles for each in plan(fixed, board.chip.core).operations]
    per_cycle = microseconds_on(fixed, board) / sum(cycles)
    return [duration(count * per_cycle) for count in cycles]


def _reuses_frames(fixed: FixedModel) -> bool:
    return bool(fixed.stream and any(each.runs > 1 for each in fixed.program.operations))
