"""The spectrum's C and MicroPython give the reference's integers."""

from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc

from mlptool.emulation.worst_case import worst_case
from mlptool_export.toolchain.tools import compile_c
from mlptool_firmware import ROOT
from mlptool_trainer.features.composition import FramedStage
from mlptool_trainer.features.stages.average import AverageStage
from mlptool_trainer.features.stages.spectrum import FRAMES, SpectrumStage
from support.feature_models import (
    STRICT,
    check_in_micropython,
    check_on_core,
    check_under_sanitizers,
    feature_model,
    stage_model,
)
from support.hard_frames import hard_frames
from support.micropython_runs import microbit
from support.random_models import EMULATED
from support.sizes import check_sizes

SHAPES = {
    16: (9, 8, "even"),
    32: (2, 1, "even"),
    64: (6, 5, "log"),
    128: (3, 8, "log"),
    256: (1, 128, "even"),
    512: (2, 24, "mel"),
    1024: (1, 40, "mel"),
}
BUILDS = [(gcc, "-O2"), (compile_c, "-O2"), (gcc, "-Os")]


def case(frame, random=4):
    return stage_model(SpectrumStage.of(frame, *SHAPES[frame])), hard_frames(frame, SHAPES[frame][0], random)


@pytest.mark.parametrize("frame", FRAMES)
def test_under_sanitizers(frame, tmp_path):
    check_under_sanitizers(*case(frame, random=300), tmp_path)


@pytest.mark.parametrize("frame", FRAMES)
def test_in_micropython(frame, tmp_path):
    check_in_micropython(*case(frame), tmp_path)


def test_plain_micropython_stays_within_31_bits_on_the_microbit():
    """A larger number would need the heap, which is locked."""
    stage, inputs = SpectrumStage.of(16, 1, 1, "even"), hard_frames(16, 1)
    with microbit() as board:
        board.put(ROOT / "micropython" / "mlp_spectrum.py")
        board.restart()
        board.run("import mlp_spectrum")
        board.run("import micropython as m\nclass S: pass\nout, scratch = [0], [0] * 18")
        for name, value in stage.constants().items():
            board.run(f"S.{name} = {np.asarray(value).tolist()}")
        board.run("def f(x):\n m.heap_lock(); mlp_spectrum.run(S, x, out, scratch); m.heap_unlock(); print(out)")
        assert [board.run(f"f({row})") for row in inputs.tolist()] == stage.run(inputs).tolist()


@pytest.mark.parametrize("core", EMULATED)
@pytest.mark.parametrize("frame", FRAMES)
def test_on_every_core(frame, core, tmp_path):
    fixed, inputs = case(frame)
    compiler, flag = BUILDS[(FRAMES.index(frame) + EMULATED.index(core)) % len(BUILDS)]
    some = inputs[:: 1 + inputs.shape[1] // 256]  # the channels take turns, so few hard frames are lost
    result = check_on_core(fixed, some, core, tmp_path, [flag], compiler)
    check_sizes(result, fixed, core)


@pytest.mark.parametrize("core", ["m0plus", "m4", "avr"])  # those with assembly
@pytest.mark.parametrize("flags", ["-O0", "-O3 -flto -fno-omit-frame-pointer", "-Os -DMLP_PORTABLE"])
def test_no_flag_changes_a_result(flags, core, tmp_path):
    check_on_core(*case(32), core, tmp_path, flags.split())


@pytest.mark.parametrize("core", EMULATED)
def test_two_spectra_in_one_model_stay_within_its_bounds(core, tmp_path):
    frames = FramedStage(SpectrumStage.of(32, 2, 4, "log"), AverageStage.over(3, 8), window=64, channels=2, hop=16)
    fixed = feature_model([frames, SpectrumStage.of(64, 2, 6, "even")], window=64, channels=2, hidden=())
    ramp = np.arange(64) * np.resize([500, -500], 64)  # every reading is a new lowest or highest
    inputs = np.vstack([hard_frames(64, 2)[::5], ramp.repeat(2)]).astype(np.int16)
    result = check_on_core(fixed, inputs, core, tmp_path, ["-Os"])
    worst = worst_case(fixed, core, tmp_path, [*STRICT, "-Os"], gcc)
    assert result.cycles.max() <= worst.cycles
    check_sizes(replace(result, ram_bytes=worst.ram_bytes), fixed, core)
