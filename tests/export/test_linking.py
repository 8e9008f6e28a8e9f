"""What would give wrong answers must not build: files that disagree, and constants that an AVR cannot reach."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.measure import link, measure
from mlptool_export.cores import PORTABLE
from mlptool_export.emit import c_text
from mlptool_export.emit.c_source import c_files, write_sources
from support.avr_programs import ARDUINO_FLAGS, build_for_mega, run_on_mega
from support.random_models import EMULATED, expected_replies, hard_inputs, random_model
from support.toy_stage import add_toy_files


def network(sizes=(40, 24, 10), kind="pixels", hidden="relu", seed=0):
    model, x = random_model(sizes, kind, hidden, seed=seed)
    return mlptool.quantize(model), x


@pytest.mark.parametrize("c_flags", [["-mno-unaligned-access"], ["-mcpu=cortex-m0plus", "-mfloat-abi=soft"]])
def test_c_and_assembly_for_different_cores_do_not_link(c_flags, tmp_path, capfd):
    write_sources(tmp_path, c_files(network()[0], "model"))
    gcc("m4", [tmp_path / "model.c"], tmp_path / "model.o", ["-c", "-O2", *c_flags])
    with pytest.raises(subprocess.CalledProcessError):
        gcc("m4", [tmp_path / "model.o", tmp_path / "model_kernels.S"], tmp_path / "x.elf", ["-Wl,-e,model_predict"])
    assert "undefined reference to `model_1_kernel_m" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("file", "message"),
    [("model_kernels.S", "undefined"), ("model.h", "different exports"), ("model_weights.h", "different exports")],
)
def test_a_file_of_another_export_does_not_build(file, message, tmp_path):
    write_sources(tmp_path, c_files(network()[0], "model") | {file: c_files(network(seed=1)[0], "model")[file]})
    with pytest.raises(mlptool.MlptoolError, match=message):
        link("m4", tmp_path, tmp_path / "x.elf")


def test_the_same_integers_under_another_plan_do_not_link(tmp_path):
    fixed = network()[0]
    dense = replace(fixed, stages=tuple(replace(layer, zero_share=0.0) for layer in fixed.layers))
    assert dense.fingerprint == fixed.fingerprint
    write_sources(tmp_path, c_files(fixed, "model") | {"model_kernels.S": c_files(dense, "model")["model_kernels.S"]})
    with pytest.raises(mlptool.MlptoolError, match="undefined"):
        link("m4", tmp_path, tmp_path / "x.elf")


@pytest.mark.parametrize("stale", ["model.h", "model.c", "model_weights.h", "model_kernels.S"])
def test_a_file_of_the_same_model_from_another_runtime_does_not_build(stale, tmp_path, monkeypatch):
    older = c_files(network()[0], "model")
    add_toy_files(monkeypatch, tmp_path / "runtime")
    folder = write_sources(tmp_path / "build", c_files(network()[0], "model"))
    link("m4", folder, folder / "x.elf")
    with pytest.raises(mlptool.MlptoolError):
        link("m4", write_sources(folder, {stale: older[stale]}), folder / "x.elf")


@pytest.mark.parametrize("core", [*EMULATED, PORTABLE.name])
def test_an_export_for_one_core(core, tmp_path):
    fixed, x = network()
    inputs, files = hard_inputs(fixed, x), c_files(fixed, "model", core)
    assert sum(map(len, files.values())) < sum(map(len, c_files(fixed, "model").values()))
    write_sources(tmp_path, files)
    for chip in EMULATED:
        if core in (chip, PORTABLE.name):
            result = measure(chip, tmp_path, inputs, fixed.output_count, ["-O2", "-Wall", "-Wextra", "-Werror"])
            np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
        else:
            with pytest.raises(mlptool.MlptoolError, match="--core"):
                link(chip, tmp_path, tmp_path / "x.elf")


def test_an_unknown_core_is_refused():
    with pytest.raises(mlptool.MlptoolError, match="m0plus"):
        c_files(network()[0], "model", "z80")


MEGA_BUILDS = {
    "plain": ["-Os"],
    "arduino": ARDUINO_FLAGS,
    "portable": [*ARDUINO_FLAGS, "-DMLP_PORTABLE"],
    "unoptimised": ["-O0", "-Wl,--gc-sections"],
}
# 90 kB of the firmware's own, which would push all that follows out of reach.
OTHER_DATA = "".join(f"const char other_{n}[30000] PROGMEM = {{{n}}};\n" for n in range(3))
USE_OTHER_DATA = "".join(f"GPIOR0 = pgm_read_byte(other_{n} + GPIOR0);" for n in range(3))


def mega_program(folder, widths, used):
    """Exports a model for each width, and calls the first `used` of them, from readings to decoded outputs."""
    declarations, body, scores, outputs = OTHER_DATA, USE_OTHER_DATA, [], []
    for number, width in enumerate(widths):
        name, (fixed, x) = f"net{number}", network((64, width, 4), "real", "tanh", number)
        write_sources(folder, c_files(fixed, name))
        if number < used:
            declarations += f'#include "{name}.h"\n'
            body += f"""{{
                static const float raw[] = {{{c_text.floats(x[0])}}};
                int16_t input[64], scores[4];
                float outputs[4];
                {name}_encode(raw, input);
                {name}_predict(input, scores);
                {name}_predict(input, scores);
                {name}_decode(scores, outputs);
                for (int k = 0; k < 4; k++) put(scores[k]), put((int16_t)(1000 * outputs[k]));
            }}"""
            scores += list(fixed.run(fixed.encode(x[0])))
            outputs += list(1000 * fixed.decode(scores[-4:]))
    return declarations, body, scores, outputs


@pytest.mark.parametrize("build", MEGA_BUILDS)
def test_models_that_fill_the_first_64_kb_of_a_mega_are_right_beside_other_data(build, tmp_path):
    declarations, body, scores, outputs = mega_program(tmp_path, [218, 218], used=2)
    words = run_on_mega(tmp_path, declarations, body, MEGA_BUILDS[build])
    assert list(words[::2]) == scores
    np.testing.assert_allclose(words[1::2], outputs, atol=1.1)


@pytest.mark.parametrize("build", MEGA_BUILDS)
def test_more_than_that_does_not_link(build, tmp_path):
    built = build_for_mega(tmp_path, *mega_program(tmp_path, [222, 222], used=2)[:2], MEGA_BUILDS[build])
    assert built.returncode and "mlp_models_must_fit_in_61_kB_of_flash" in built.stderr


def test_a_model_that_is_dropped_from_the_image_does_not_count(tmp_path):
    declarations, body, scores, _ = mega_program(tmp_path, [300, 300], used=1)
    assert list(run_on_mega(tmp_path, declarations, body, ARDUINO_FLAGS)[::2]) == scores
