"""A model's flash and RAM on a core: from a built image where the tools for that are at hand, and else estimated."""

from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mlptool.emulation.calls import RAM_SAMPLE_BYTES, simavr_obstacle
from mlptool.emulation.measure import link, measure
from mlptool.emulation.worst_case import extreme_inputs
from mlptool_export.cores import CORES
from mlptool_export.cores.core import SimavrChip, UnicornCpu
from mlptool_export.cores.footprint import Footprint, footprint, is_in_reach
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.elf import image_sizes
from mlptool_export.toolchain.tools import UNICORN, can_compile
from mlptool_trainer.errors import MlptoolError


@lru_cache
def sizes(fixed: FixedModel, core_name: str, of_stream: bool = False) -> Footprint:
    """Of `predict`, or of a stream with its state. These are the images that `bench` runs, so its figures are equal."""
    estimate = footprint(fixed, core_name, of_stream)
    if not can_compile(core_name) or not is_in_reach(fixed, core_name):
        return estimate
    flags = ["-O2", *["-DMORE_STEPS=1"] * of_stream, *["-DIN_BLOCKS"] * bool(of_stream and fixed.detector)]
    with TemporaryDirectory() as scratch, suppress(MlptoolError):  # an AVR's compiler refuses large arrays
        folder = write_sources(Path(scratch), c_files(fixed, "model", core_name))
        if not _can_run(fixed, core_name, estimate):
            flash, _ = image_sizes(link(core_name, folder, folder / "image.elf", flags).read_bytes())
            return Footprint(flash, estimate.ram, flash_is_built=True)
        # No image tells its stack, so an emulator runs it once.
        run = partial(measure, core_name, folder, extreme_inputs(fixed)[-1:], fixed.output_count, flags, timing=None)
        has_odd_way = CORES[core_name].faults_on_odd_addresses and fixed.input_dtype.itemsize > 1 and not of_stream
        runs = [run(odd_address=odd) for odd in {False, has_odd_way}]
        ram = max(each.ram_bytes for each in runs)
        return Footprint(runs[0].flash_bytes, ram, flash_is_built=True, ram_is_built=True)
    return estimate


def _can_run(fixed: FixedModel, core_name: str, estimate: Footprint) -> bool:
    emulator = CORES[core_name].emulator
    if isinstance(emulator, SimavrChip):
        return estimate.ram < RAM_SAMPLE_BYTES and not simavr_obstacle(fixed)
    return isinstance(emulator, UnicornCpu) and bool(UNICORN.command())
