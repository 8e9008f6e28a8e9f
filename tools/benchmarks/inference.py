"""Cycles per inference on every core: mlptool beside the fastest known peer, and beside emlearn.

That peer is the faster of a plain C loop at its best flags, which is run here, and the one in inference_peers.json.
Needs what the tests need, and Debian's picolibc-riscv64-unknown-elf for emlearn."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import geometric_mean

import click
import numpy as np
from debian_gcc import gcc
from emlearn_peer import INCLUDE_FOLDER, emlearn_input_scale, with_emlearn
from inference_workloads import TrainedNetwork, data_sets, odd_shapes
from plain_peer import plain_loop

import mlptool
from mlptool.emulation.measure import Compiler, Measurement, measure
from mlptool.emulation.worst_case import worst_case
from mlptool_export.cores import CORES
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.model.task import Classification

RECORDED_PEERS = json.loads(Path(__file__).with_name("inference_peers.json").read_text(encoding="utf-8"))
PLAIN_BUILDS = ((gcc, "-O2"), (gcc, "-O3"), (gcc, "-O3 -funroll-loops"), (compile_c, "-O3"))
# Where clang stands in for gcc. For Xtensa it unrolls nothing unless it is made to.
UNROLLED_BUILDS = tuple((gcc, f"-O3 -mllvm -unroll-count={count} -mllvm -unroll-allow-partial") for count in (4, 16))
SAMPLES = 40
SMALL_RAM_BYTES = 12_000  # what the 8-bit chip has for emlearn's weights
PICOLIBC = ("--specs=picolibc.specs", "-Wl,-u,expf,-u,logf,-u,tanhf", "-lc")


@dataclass(frozen=True)
class BenchmarkRow:
    mean: float
    worst: int
    code_bytes: int  # the flash beyond the parameters, so below zero where many weights were left out
    ram_bytes: int
    plain: float
    recorded: int | None
    emlearn: float | None

    @property
    def speed_up(self) -> float:
        return min(self.plain, self.recorded or self.plain) / self.mean


def run(
    core: str,
    files: Mapping[str, str | bytes],
    inputs: Array,
    outputs: int,
    flags: Sequence[str],
    compiler: Compiler = gcc,
) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        return measure(core, write_sources(Path(folder), files), inputs, outputs, flags, compiler)


def exact_run(
    core: str, fixed: FixedModel, files: Mapping[str, str | bytes], inputs: Array, flags: str, compiler: Compiler
) -> Measurement:
    result = run(core, files, inputs, fixed.output_count, flags.split(), compiler)
    np.testing.assert_array_equal(result.replies[:, :-1], fixed.run(inputs))
    return result


def plain_builds(core: str) -> list[tuple[Compiler, str]]:
    if CORES[core].linker:
        return [(gcc, "-O3"), *UNROLLED_BUILDS]
    has_clang = CORES[core].compiler != CORES[core].gcc
    return [(cc, how) for cc, how in PLAIN_BUILDS if cc is gcc or has_clang]


def emlearn_cycles(core: str, fixed: FixedModel, inputs: Array) -> float | None:
    float_bytes = sum(4 * layer.weights.size for layer in fixed.layers)
    if CORES[core].linker:
        return None  # there is no library of floats to link
    if not isinstance(fixed.task, Classification) or (CORES[core].word_bytes < 4 and float_bytes > SMALL_RAM_BYTES):
        return None
    floats = (inputs[:3] / emlearn_input_scale(fixed)).astype("<f4")
    flags = ["-O3", "-funroll-loops", f"-I{INCLUDE_FOLDER}", *(PICOLIBC if "-nostdlib" in CORES[core].gcc else ())]
    result = run(core, with_emlearn(fixed), floats, fixed.output_count, flags)
    np.testing.assert_array_equal(result.replies[:, -1], fixed.run(inputs[:3]).argmax(axis=1))
    return float(result.cycles.mean())


def row(
    work: TrainedNetwork, core: str, form: str, flags: str, compiler: Compiler, emlearn: bool
) -> BenchmarkRow | None:
    fixed = mlptool.quantize(work.model, form)
    largest_array = 2 ** (8 * CORES[core].word_bytes - 1) - 1
    if max(layer.weights.size * layer.weight_bits // 8 for layer in fixed.layers) > largest_array:
        return None  # plain C cannot hold it
    inputs, files = fixed.encode(work.x[spread(len(work.x), SAMPLES)]), c_files(fixed, "model", core)
    ours = exact_run(core, fixed, files, inputs, flags, compiler)
    with tempfile.TemporaryDirectory() as folder:
        worst = worst_case(fixed, core, write_sources(Path(folder), files), flags.split(), compiler)
    builds = plain_builds(core)
    plain = min(exact_run(core, fixed, plain_loop(fixed), inputs[::10], how, cc).cycles.mean() for cc, how in builds)
    recorded, _winner = RECORDED_PEERS[form].get(work.name, {}).get(core, (None, None))
    floats = emlearn_cycles(core, fixed, inputs) if emlearn else None
    code = ours.flash_bytes - fixed.parameter_bytes
    return BenchmarkRow(ours.cycles.mean(), worst.cycles, code, ours.ram_bytes, plain, recorded, floats)


@click.command(help=__doc__)
@click.option("--format", "form", type=click.Choice(["q15", "q7"]), default="q15")
@click.option("--cores", default=",".join(name for name, core in CORES.items() if core.emulator))
@click.option("--flags", default="-O2", help="For mlptool's code.")
@click.option("--clang", is_flag=True, help="Compile mlptool's code as `mlptool flash` does, not with gcc.")
@click.option("--shapes", is_flag=True, help="Odd shapes instead of data sets.")
@click.option("--usual-penalty", is_flag=True, help="Train with the defaults, which leave some neurons idle.")
@click.option("--emlearn/--no-emlearn", default=True, help="It takes most of the time.")
@click.option("--mnist", type=click.Path(exists=True, path_type=Path), help="A folder of IDX files.")
@click.option("--letters", type=click.Path(exists=True, path_type=Path), help="UCI's letter-recognition.data.")
def main(
    form: str,
    cores: str,
    flags: str,
    clang: bool,
    shapes: bool,
    usual_penalty: bool,
    emlearn: bool,
    mnist: Path | None,
    letters: Path | None,
) -> None:
    print("Cycles on M0+, M3 and M4 are modelled, and on AVR emulated. The other cores count instructions.\n")
    print("| Workload | Core | Mean | Worst | Code, B | RAM, B | Plain C | Recorded peer | emlearn | Over the best |")
    print("|---" * 10 + "|")
    speed_ups = defaultdict(list)
    for work in odd_shapes() if shapes else data_sets(mnist, letters, usual_penalty):
        for core in cores.split(","):
            if result := row(work, core, form, flags, compile_c if clang else gcc, emlearn):
                figures = " | ".join("-" if figure is None else f"{figure:,.0f}" for figure in astuple(result))
                print(f"| {work.name} | {core} | {figures} | {result.speed_up:.2f}x |", flush=True)
                if work.name in RECORDED_PEERS[form]:
                    speed_ups[core].append(result.speed_up)
    for core, ratios in speed_ups.items():
        print(f"\n{core}: {geometric_mean(ratios):.2f}x, the geometric mean of {len(ratios)} standard workloads")


if __name__ == "__main__":
    main()
