"""Whole models on the cores that QEMU runs, and how a toolchain comes to choose them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.cost import cost
from mlptool.emulation.measure import measure
from mlptool_export.cores import CORES
from mlptool_export.emit.c_runtime import amalgamate
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from support.feature_models import check_on_core, feature_model
from support.hard_frames import hard_frames
from support.random_models import IN_QEMU, expected_replies, hard_inputs, random_model
from support.recorded_figures import check_against_record
from support.sizes import check_sizes

RECORD = Path(__file__).with_name("instructions.json")
MODELS = {
    "sparse q15": ([200, 32, 10], "pixels", "relu", "q15", "-O2"),
    "one-bit q15": ([64, 32, 10], "bits", "sigmoid", "q15", "-Os"),
    "dense q7": ([19, 60, 41, 12], "real", "tanh", "q7", "-O2"),
    "ragged q4": ([63, 27, 15], "counts", "relu", "q4", "-Os"),
}
TYPICAL = 4  # samples


@pytest.mark.parametrize("core", IN_QEMU)
@pytest.mark.parametrize("name", MODELS)
def test_a_full_export_is_exact_and_keeps_to_its_estimate_and_its_record(name, core, tmp_path):
    *shape, form, level = MODELS[name]
    model, x = random_model(*shape)
    fixed = mlptool.quantize(model, form)
    inputs = np.vstack([fixed.encode(x[:TYPICAL]), hard_inputs(fixed, x)])
    compiler = compile_c if CORES[core].compiler and level == "-O2" else gcc
    write_sources(tmp_path, c_files(fixed, "model"))
    flags = [level, "-Wall", "-Wextra", "-Wundef", "-Werror"]
    result = measure(core, tmp_path, inputs, fixed.output_count, flags, compiler, odd_address=form == "q15")
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))

    estimate = cost(fixed, core, inputs)
    assert estimate.basis == "estimated"
    assert estimate.mean_cycles == pytest.approx(result.cycles[:TYPICAL].mean(), rel=0.3)
    check_sizes(result, fixed, core)
    check_against_record(RECORD, f"{name} {core}", result)


@pytest.mark.parametrize("core", IN_QEMU)
def test_features_are_exact_and_keep_to_their_estimate_and_their_record(core, tmp_path):
    stages = [SpectrumStage.of(64, 2, 6, "log"), StatisticsStage.of(64, 2)]
    fixed, inputs = feature_model(stages, window=64, channels=2, hidden=()), hard_frames(64, 2)[::4]
    result = check_on_core(fixed, inputs, core, tmp_path)
    assert cost(fixed, core, inputs).mean_cycles == pytest.approx(result.cycles.mean(), rel=0.3)
    check_sizes(result, fixed, core)
    check_against_record(RECORD, f"features {core}", result)


ESP32 = ("-D__XTENSA__", "-D__XTENSA_EL__", "-D__XTENSA_WINDOWED_ABI__")
ESP8266 = ("-D__XTENSA__", "-D__XTENSA_EL__", "-D__XTENSA_CALL0_ABI__")


@pytest.mark.parametrize(
    ("macros", "header", "core"),
    [
        ((*ESP32, "-D__XCHAL_HAVE_MAC16=1", "-D__XCHAL_HAVE_LOOPS=1"), None, "xtensa"),  # gcc 13 and later
        (ESP32, 1, "xtensa"),  # gcc 8, as in Arduino's ESP32 core 2
        ((*ESP32, "-D__XCHAL_HAVE_MAC16=0", "-D__XCHAL_HAVE_LOOPS=0"), 1, "portable"),  # ESP32-S2
        (ESP32, 0, "portable"),
        (ESP32, None, "portable"),
        (ESP8266, 1, "portable"),
    ],
)
def test_the_toolchains_own_macros_choose_the_xtensa_kernel(macros, header, core, tmp_path):
    if header is not None:
        features = f"#define XCHAL_HAVE_MAC16 {header}\n#define XCHAL_HAVE_LOOPS {header}\n"
        write_sources(tmp_path / "xtensa" / "config", {"core-isa.h": features})
    source = f'#include "mlp_core.h"\n#if MLP_CORE != {CORES[core].macro}\n#error another core\n#endif\n'
    command = ["gcc", "-E", "-Wundef", "-Werror", *macros, "-I", tmp_path, "-"]
    subprocess.run(command, input=amalgamate(source).encode(), stdout=subprocess.DEVNULL, check=True)


def test_gnu_as_takes_the_xtensa_kernel(tmp_path):
    """Debian's is built for the ESP8266, so macros stand in for the instructions that only the ESP32 has."""
    products = [f"mula.{kind}.{halves}" for kind in ("aa", "ad", "da", "dd") for halves in ("ll", "hl", "hh")]
    names = ["entry", "retw", "loop", "ldinc", "rsr", "wsr", "xsr", *products, *(f"{n}.ldinc" for n in products)]
    stand_ins = "".join(f".macro {name} operands:vararg\nnop\n.endm\n" for name in names)
    for form in "q15", "q7", "q4":
        fixed = mlptool.quantize(random_model([90, 70, 9], "pixels", "tanh")[0], form)
        write_sources(tmp_path, c_files(fixed, "model", "xtensa"))
        gcc("xtensa", [tmp_path / "model_kernels.S"], tmp_path / "k.s", ["-c", "-E", "-P"])
        source = stand_ins + (tmp_path / "k.s").read_text()
        command = ["xtensa-lx106-elf-as", "--fatal-warnings", "-o", tmp_path / "k.o"]
        subprocess.run(command, input=source.encode(), check=True)
        assert b"model_2_kernel_xtensa" in (tmp_path / "k.o").read_bytes()
