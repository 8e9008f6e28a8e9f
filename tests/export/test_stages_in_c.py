"""A stage that is not dense, before, between and after dense ones, with no change to the emitter."""

from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.cost import cost
from mlptool.emulation.measure import measure
from mlptool_export.cores import PORTABLE
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.features.encoding import Encoding
from support.random_models import EMULATED, expected_replies, random_model
from support.sizes import check_sizes
from support.toy_stage import add_toy_files, toy_stage, with_toy_stages


@pytest.fixture(autouse=True)
def toy_runtime(monkeypatch, tmp_path):
    add_toy_files(monkeypatch, tmp_path / "runtime")


def staged(places):
    model, x = random_model([21, 30, 12, 5], "real")
    fixed = mlptool.quantize(model)
    if places == "window":  # a long sample, from which a stage takes the network's inputs
        ones = np.ones(90, "f4")
        encoding = Encoding(fixed.input_dtype, -32768, 32767, 0 * ones, ones)
        inputs = np.random.default_rng(0).integers(-2000, 2000, (6, 90)).astype(np.int16)
        return replace(fixed, encoding=encoding, stages=(toy_stage(90, 21), *fixed.stages)), inputs
    inputs = fixed.encode(x[:6])
    if places == "alone":
        return replace(fixed, stages=(toy_stage(21, 5),)), inputs
    return with_toy_stages(fixed, places), inputs


@pytest.mark.parametrize("core", [*EMULATED, PORTABLE.name])
@pytest.mark.parametrize("places", ["window", "alone", (1,), (3,), (0, 0, 1, 1, 1, 2, 3)], ids=str)
def test_it_is_exact_and_within_the_estimates(core, places, tmp_path):
    fixed, inputs = staged(places)
    inputs[:2] = [[-32768], [32767]]
    chip, flags = ("m3", ["-DMLP_PORTABLE"]) if core == PORTABLE.name else (core, [])
    compiler, level = (gcc, "-Os") if isinstance(places, str) else (compile_c, "-O2")
    folder = write_sources(tmp_path / "build", c_files(fixed, "model"))
    result = measure(chip, folder, inputs, fixed.output_count, [level, "-Wall", "-Wextra", "-Werror", *flags], compiler)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    check_sizes(result, fixed, core)
    assert 0.4 < cycles_on_chip(fixed, core) / result.cycles.mean() < 2.5


def test_bench_takes_it():
    fixed, inputs = staged("window")
    result = cost(fixed, "m0plus", inputs)
    assert cycles_on_chip(fixed, "m0plus") / 2 < result.mean_cycles < result.worst_cycles
