"""What a model costs on a core: mean and worst-case cycles, flash and RAM."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mlptool.emulation.calls import FLASH_SAMPLE_BYTES, simavr_obstacle
from mlptool.emulation.measure import Measurement, link, measure
from mlptool.emulation.worst_case import step_allowance, worst_case
from mlptool_export.cores import CORES
from mlptool_export.cores.core import QemuCpu, SimavrChip
from mlptool_export.cores.footprint import constant_bytes, footprint
from mlptool_export.cores.on_chip import WEIGHTS_IN_RAM, cycles_on_chip
from mlptool_export.cores.plan import plan
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.elf import image_sizes
from mlptool_export.toolchain.tools import can_compile
from mlptool_firmware.timing import NO_WAITS, Timing
from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.errors import MlptoolError

FEWEST_SAMPLES, MOST_SAMPLES = 3, 200
STREAM_SAMPLES = 3
MOST_OPERATIONS = 3_000_000  # over all samples, which keeps the emulation to seconds
WATCHING_COST = 2  # watching each read from flash slows the emulator so many times


@dataclass(frozen=True)
class StreamCost:
    """Of listening without end."""

    step: int  # readings from one answer to the next
    step_cycles: float  # for the readings of one step, in the mean; in one block, if the model listens
    longest_call_cycles: int | None  # of `model_listen`, for any readings and any block
    state_bytes: int
    ram_bytes: int  # the state and the stack
    flash_bytes: int


@dataclass(frozen=True)
class Cost:
    mean_cycles: float
    worst_cycles: int
    flash_bytes: int
    ram_bytes: int
    samples: int
    basis: str  # "modelled", "emulated" or "estimated"
    mismatches: int = 0  # samples for which edited sources give other integers than the model
    stream: StreamCost | None = None  # only for a model of windows, and not where it is estimated


def cost(
    fixed: FixedModel,
    core_name: str,
    inputs: Array,
    sources: Path | None = None,
    name: str = "model",
    timing: Timing = NO_WAITS,
    weights_in_ram: bool = False,
) -> Cost:
    """Measures the C files of the model `name` as they are in the folder `sources`, or else a fresh emission."""
    emulator = CORES[core_name].emulator
    in_simavr = isinstance(emulator, SimavrChip)
    with tempfile.TemporaryDirectory() as scratch:
        folder = sources or write_sources(Path(scratch), c_files(fixed, name, core_name))
        flags = ["-O2", *([WEIGHTS_IN_RAM] if weights_in_ram else [])]
        if emulator is None or isinstance(emulator, QemuCpu) or (in_simavr and simavr_obstacle(fixed)):
            estimate = _estimated(fixed, core_name, timing, weights_in_ram)
            if not can_compile(core_name):
                return estimate
            image = link(core_name, folder, Path(scratch) / "image.elf", flags, name=name)
            return replace(estimate, flash_bytes=image_sizes(image.read_bytes())[0])
        count = _sample_count(fixed, in_simavr, waits_for_flash=timing.wait_states > 0 and not weights_in_ram)
        inputs = inputs[spread(len(inputs), count)]
        run = partial(measure, core_name, folder, outputs=fixed.output_count, name=name, timing=timing)
        usual = run(inputs, flags=flags)
        worst = worst_case(fixed, core_name, folder, flags, name=name, timing=timing)
        listens = "_RULE_HASH" in (folder / f"{name}.h").read_text(encoding="utf-8")  # an older export does not
        allowance = step_allowance(fixed, core_name, timing) if listens else None
        stream = _stream_cost(fixed, lambda more: run(inputs[:STREAM_SAMPLES], flags=[*flags, *more]), allowance)
    mismatches = int(fixed.mismatches(inputs, usual.replies[:, :-1], usual.replies[:, -1]).sum())
    if mismatches and sources is None:
        raise MlptoolError("the emulated core's integers differ from the host's; please report this as a bug")
    return Cost(
        float(usual.cycles.mean()),
        max(int(usual.cycles.max()), worst.cycles),
        usual.flash_bytes,
        max(usual.ram_bytes, worst.ram_bytes),
        len(inputs),
        "emulated" if in_simavr else "modelled",
        mismatches,
        stream,
    )


def _sample_count(fixed: FixedModel, in_simavr: bool, waits_for_flash: bool) -> int:
    count = min(MOST_SAMPLES, MOST_OPERATIONS // sum(stage.operations for stage in fixed.stages))
    count = max(count // WATCHING_COST if waits_for_flash else count, FEWEST_SAMPLES)
    sample_bytes = fixed.sample_length * fixed.input_dtype.itemsize
    return min(count, FLASH_SAMPLE_BYTES // sample_bytes) if in_simavr else count


def _stream_cost(
    fixed: FixedModel, run_with: Callable[[list[str]], Measurement], allowance: int | None
) -> StreamCost | None:
    """A step costs the difference between a run with one more step and a run without it.

    No call of `model_listen` does more than a step. `allowance` is for its branches; None without such a call."""
    if fixed.stream is None:
        return None

    def step(*flags: str) -> tuple[Array, Measurement]:
        first, further = (run_with([f"-DMORE_STEPS={steps}", *flags]) for steps in (0, 1))
        return further.cycles - first.cycles, further

    cycles, built = step() if allowance is None else step("-DIN_BLOCKS")
    longest = None
    if allowance is not None:
        longest = int(max(cycles.max(), step("-DIN_BLOCKS", "-DMLP_SKIP_NOTHING")[0].max())) + allowance
    stream = fixed.stream
    return StreamCost(
        stream.step, float(cycles.mean()), longest, stream.state_bytes, built.ram_bytes, built.flash_bytes
    )


def _estimated(fixed: FixedModel, core_name: str, timing: Timing, weights_in_ram: bool) -> Cost:
    mean, worst = (cycles_on_chip(fixed, core_name, timing, weights_in_ram, skips) for skips in (True, False))
    size, weights = footprint(fixed, core_name), weights_in_ram * constant_bytes(plan(fixed, core_name))
    return Cost(mean, worst, size.flash, size.ram + weights, 0, "estimated")
