"""The time of every operation of a program, for each number that it takes, on every core and in MicroPython.

The shapes are odd ones, so that every loop has a remainder. Needs what the tests need, with .venv/bin on the path."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from debian_gcc import gcc
from inference import exact_run, plain_builds, run
from plain_spectrum import plain_spectrum

import mlptool
from mlptool.emulation.measure import Compiler
from mlptool_export.cores import CORES
from mlptool_export.emit.c_source import c_files
from mlptool_export.program.distance import NO_SCORES, DistanceStage
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.pooling import PoolingStage
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.composition import SlidingStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.stage import INT16_RANGE, Stage
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.raw import RawStage
from mlptool_trainer.features.stages.slices import SlicesStage
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from mlptool_trainer.features.stages.strokes import StrokesStage
from mlptool_trainer.model.sample_format import SampleFormat

SAMPLES = 3
PATHS = ("viper", "plain")  # the Thumb path runs the C
READINGS, LEVELS = (0, 3000), (400, 60)  # the mean and the deviation of the inputs
CHOOSING = "mlp_first_highest(scores, MODEL_OUTPUTS)"
IN_PLACE_OF_PREDICT = """
#undef model_predict
int model_predict(const model_input_t *input, int16_t *scores) {
    static model_stream_t stream;
    (void)scores;
    model_start(&stream);
    %s
}
"""
LEAST_TIME = """
import model, time
for i, value in enumerate({sample}):
    model.input[i] = value
{setup}
def once():
    start = time.ticks_us()
    for _ in range(4):
        {call}
    return time.ticks_diff(time.ticks_us(), start) / 4
print(min([once() for _ in range(60)]))
"""


@dataclass(frozen=True)
class Case:
    """By default it times `predict`, without the choice of the highest score."""

    name: str
    fixed: FixedModel
    numbers: int
    spread: tuple[int, int] = READINGS
    in_c: str | None = None  # the statements to time instead
    setup: str = "model.state.scores = ()"
    call: str = "model.predict(model.input)"

    @property
    def inputs(self) -> Array:
        return np.random.default_rng(0).normal(*self.spread, (SAMPLES, self.fixed.sample_length)).astype(np.int16)


def untrained(window: int, channels: int, step: int, y: Array) -> FixedModel:
    x = np.random.default_rng(0).normal(0, 500, (len(y), window * channels))  # small enough to be taken raw
    model = mlptool.train(x.round(), y, regression=y.ndim > 1, hidden=(), epochs=1)
    return mlptool.quantize(replace(model, sample_format=SampleFormat(window=window, step=step)))


def alone(name: str, stage: Stage, spread: tuple[int, int] = READINGS, window: int = 1) -> Case:
    """A model whose scores are the stage's outputs."""
    ones, encoding = np.ones(stage.outputs), Encoding.unchanged(stage.inputs, *INT16_RANGE)
    base = untrained(window, stage.inputs // window, 1, np.arange(3 * stage.outputs) // 3)
    fixed = FixedModel(base.model, base.format, encoding, (stage,), base.task, ones, 0 * ones)
    return Case(name, fixed, stage.inputs, spread)


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)
    yield alone("Spectrum: 32 readings, 5 channels, 7 bands", SpectrumStage.of(32, 5, 7, "log"))
    yield alone("Spectrum: 256 readings, 23 bands", SpectrumStage.of(256, 1, 23, "mel"))
    yield alone("Spectrum: 512 readings, 2 channels, 37 bands", SpectrumStage.of(512, 2, 37, "mel", 16000))
    yield alone("Statistics: 101 readings, 5 channels", StatisticsStage.of(101, 5, outline=True))
    yield alone("Slices: 7 of 53 frames, 19 bands", SlicesStage.over(53, 19, 7), LEVELS)
    yield alone("Average: 11 frames of 37", AverageStage.over(11, 37), LEVELS)
    yield alone("Pooling: 13 positions of 29", PoolingStage.over(13, 29, ("mean", "max"), INT16_RANGE), LEVELS)
    yield alone("Standardise: 83", StandardiseStage.fitted(random.normal(*LEVELS, (50, 83))), LEVELS)
    yield alone("Raw: 203", RawStage(203))
    yield alone("Strokes: 47 points, 13 places", StrokesStage(47, 13))
    centres, gains = (random.integers(300, 500, 3 * 41).astype(np.int16) for _ in range(2))
    distance = DistanceStage(41, 1, NO_SCORES, 3, 0, 0, centres, gains, 10, 8, 1000, 8000, 1024)
    yield replace(alone("Distance: 3 clusters of 41", distance, LEVELS), numbers=3 * 41)

    (layer,) = untrained(3, 7, 1, random.normal(size=(40, 19))).layers
    sliding = SlidingStage(layer, window=17, channels=7, hop=2)
    case = alone("Sliding dense: 21 by 19, for each weight", sliding, window=17)
    yield replace(case, numbers=sliding.frames * layer.weights.size)

    # The window is one reading short of its first answer, so no other operation runs.
    fixed = untrained(93, 3, 41, np.arange(70) % 7)
    in_c = "for (int k = 0; k < 4; k++) model_push_block(&stream, input + 69 * k, 23, scores); return 0;"
    setup = "s = model.start(); first = s.filled, s.hops_left; block = s.block(23)"
    call = "s.filled, s.hops_left = first; s.listen(block); s.listen(block); s.listen(block); s.listen(block)"
    yield Case("Taking blocks: 23 readings, 3 channels", fixed, 4 * 69, READINGS, in_c, setup, call)
    in_c = "int sum = 0; for (int k = 0; k < 9; k++) sum += model_detect(&stream, input + 7 * k); return sum;"
    yield Case("Events: 7 scores", fixed, 9 * 7, READINGS, in_c, "s = model.start()", "s.detect(); " * 9)


def on_core(case: Case, core: str, flags: str, compiler: Compiler) -> float:
    files = c_files(case.fixed, "model", core)
    source = str(files["model.c"]).replace(CHOOSING, "0")
    if case.in_c is None:
        files["model.c"] = source
        return float(exact_run(core, case.fixed, files, case.inputs, flags, compiler).cycles.mean())
    files["model.c"] = f"#define model_predict model_window\n{source}{IN_PLACE_OF_PREDICT % case.in_c}"
    return float(run(core, files, case.inputs, case.fixed.output_count, flags.split(), compiler).cycles.mean())


def in_micropython(case: Case, path: str) -> float:
    """Nanoseconds."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        mlptool.export(case.fixed, folder, target="micropython", core="portable")
        if path == "plain":
            (folder / "mlp_viper.py").unlink()
        script = LEAST_TIME.format(sample=case.inputs[0].tolist(), setup=case.setup, call=case.call)
        (folder / "timing.py").write_text(script, encoding="utf-8")
        return 1000 * float(subprocess.check_output(["micropython", "-X", "heapsize=8M", "-m", "timing"], cwd=folder))


def cell(case: Case, column: str, flags: str, clang: bool, beside_plain: bool) -> str:
    compiler = compile_c if clang and column in CORES and CORES[column].compiler else gcc
    time = in_micropython(case, column) if column in PATHS else on_core(case, column, flags, compiler)
    text, stage = f"{time / case.numbers:.{1 if time < 100 * case.numbers else 0}f}", case.fixed.stages[0]
    if not beside_plain or column in PATHS or not isinstance(stage, SpectrumStage):
        return text
    builds = ((how, cc) for cc, how in plain_builds(column))
    plain = min(
        exact_run(column, case.fixed, plain_spectrum(stage), case.inputs, *each).cycles.mean() for each in builds
    )
    return f"{text} ({plain / time:.2f}x)"


@click.command(help=__doc__)
@click.option("--cores", default=",".join([*(name for name, core in CORES.items() if core.emulator), *PATHS]))
@click.option("--flags", default="-O2", help="For mlptool's code.")
@click.option("--clang", is_flag=True, help="Compile mlptool's code as `mlptool flash` does, not with gcc.")
@click.option("--plain", is_flag=True, help="Give a spectrum's speed over the best build of plain C too.")
@click.option("--only", default="", help="The operations whose names begin with one of these, with commas between.")
def main(cores: str, flags: str, clang: bool, plain: bool, only: str) -> None:
    columns = cores.split(",")
    print("Cycles on M0+, M3 and M4 are modelled, and on AVR emulated. The other cores count instructions.")
    print("MicroPython's paths are in nanoseconds, on its Unix port.\n")
    titles = (CORES[each].title if each in CORES else each for each in columns)
    print(f"| Operation | {' | '.join(titles)} |\n" + "|---" * (len(columns) + 1) + "|")
    for case in cases():
        if case.name.startswith(tuple(only.split(","))):
            cells = (cell(case, each, flags, clang, plain) for each in columns)
            print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
