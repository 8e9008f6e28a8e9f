"""An export's time, flash and RAM on a board that need not be there."""

from dataclasses import dataclass
from functools import partial

from mlptool.board.capacity import check_fit, runs_from_ram, timing_on, weights_go_in_ram
from mlptool.board.names import board_named
from mlptool.emulation.cost import Cost, StreamCost, cost
from mlptool.workflows.shared.files import current_export
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool.workflows.shared.scoring import samples_for
from mlptool_export.emit.folder import DEFAULT_FOLDER
from mlptool_export.program.fixed_model import FixedModel
from mlptool_firmware.boards import DEFAULT_BOARD


@dataclass(frozen=True, kw_only=True)
class BenchResult(Result):
    board: str
    core: str
    mean_cycles: float
    worst_cycles: int
    mean_microseconds: float
    worst_microseconds: float
    flash_bytes: int
    ram_bytes: int
    samples: int  # that were run
    mismatches: int  # of those, the ones whose integers are not the host's, as after an edit
    basis: str  # "modelled", "emulated" or "estimated"
    stream: StreamCost | None
    with_weights_in_ram: Cost | None  # where that is faster and there is room; the others are for weights in flash
    runs_from_ram: bool  # whether `flash` puts the model's code and weights there, which `ram_bytes` leaves out
    busy_share: float | None  # of the processor's time, while it listens at the model's sample rate
    fixed: FixedModel = python_only()
    samples_description: str = python_only()


def bench(
    build: PathName = DEFAULT_FOLDER,
    board: str = DEFAULT_BOARD,
    *,
    data: PathName | None = None,
    old_export: bool = False,
    reporter: Reporter = SILENT,
) -> BenchResult:
    """`mlptool bench`: compiles the exported files as they are on disk, and counts their cycles in an emulator."""
    row, export = board_named(board), current_export(build, old_export)
    check_fit(export, row)
    fixed, samples = export.fixed, samples_for(export.model_path, export.fixed.model, data)
    with reporter.progress("Compiling and counting"):
        inputs = fixed.encode(samples.x)
        count = partial(cost, fixed, row.chip.core, inputs, export.c_folder, export.name, timing_on(fixed, row))
        counted, from_ram = count(), count(weights_in_ram=True) if weights_go_in_ram(fixed, row) else None
    stream, rate = counted.stream, fixed.model.sample_format.rate
    return BenchResult(
        board=row.name,
        core=row.chip.core,
        **vars(counted),
        mean_microseconds=1e6 * counted.mean_cycles / row.clock_hz,
        worst_microseconds=1e6 * counted.worst_cycles / row.clock_hz,
        with_weights_in_ram=from_ram,
        runs_from_ram=runs_from_ram(fixed, row),
        busy_share=stream.step_cycles * rate / stream.step / row.clock_hz if stream and rate else None,
        fixed=fixed,
        samples_description=samples.description,
    )
