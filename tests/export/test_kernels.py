"""Every kernel variant that the planner can choose, forced and compared with numpy; and those that it must not."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from debian_gcc import gcc

from mlptool.emulation.measure import measure
from mlptool_export.cores import CORES, PORTABLE
from mlptool_export.cores.kernel import InputMethod, LayerJob
from mlptool_export.cores.plan import plan
from mlptool_export.emit.c_runtime import amalgamate
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.toolchain.elf import read_image
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.errors import MlptoolError
from support.kernel_variants import Variant, inputs_for, model_of, only, random_layer, variants
from support.random_models import EMULATED, IN_QEMU, seeded_model

PER_IMAGE = 16  # which an AVR can hold, with their samples
WIDEST = 128
# The first number of a sample says which model it is for.
HEADER = f"""#include <stdint.h>
#define MODEL_INPUTS {WIDEST}
#define MODEL_OUTPUTS {WIDEST}
typedef int16_t model_input_t;
int model_predict(const model_input_t *input, int16_t *scores);
"""
CHOOSER = """int model_predict(const int16_t *input, int16_t *scores) {
    switch (input[0]) { %s }
    return -1;
}
"""


def image_sources(core_name, batch):
    files, numbers = {}, range(len(batch))
    for number, variant in enumerate(batch):
        with only(core_name, variant.kernel):
            files |= c_files(variant.fixed, f"v{number}", core_name)
    cases = " ".join(f"case {n}: return v{n}_predict((const void *)(input + 2), scores);" for n in numbers)
    files["model_kernels.S"] = "".join(f'#include "{file}"\n' for file in files if file.endswith(".S"))
    files["model.c"] = "".join(f'#include "v{n}.c"\n' for n in numbers) + CHOOSER % cases
    return files | {"model.h": HEADER}


def check_variants(every, core_name, chip, compiler, folder):
    for first in range(0, len(every), PER_IMAGE):
        batch = every[first : first + PER_IMAGE]
        runs = [(n, sample) for n, variant in enumerate(batch) for sample in inputs_for(variant.fixed.layers[0])]
        samples = np.zeros((len(runs), WIDEST), np.int16)
        for row, (number, sample) in zip(samples, runs, strict=True):
            row[0] = number
            row[2:].view(sample.dtype)[: len(sample)] = sample
        write_sources(folder, image_sources(core_name, batch))
        replies = measure(chip, folder, samples, WIDEST, ["-Os", "-Wall", "-Wextra", "-Werror"], compiler).replies
        for reply, (number, sample) in zip(replies, runs, strict=True):
            scores = batch[number].fixed.run(sample)
            assert [*reply[: len(scores)], reply[-1]] == [*scores, scores.argmax()], batch[number].title


@pytest.mark.parametrize("core_name", [*EMULATED, *IN_QEMU])
def test_every_variant_is_exact(core_name, tmp_path):
    every = variants(core_name)
    assert {variant.kernel for variant in every} == set(CORES[core_name].kernels)
    check_variants(every, core_name, core_name, gcc, tmp_path)


@pytest.mark.parametrize("chip", ["m4", "avr"])
def test_every_portable_variant_is_exact(chip, tmp_path):
    check_variants(variants(PORTABLE.name), PORTABLE.name, chip, compile_c, tmp_path)


def test_the_lowest_q7_weight_beside_a_negative_one(tmp_path):
    layer = random_layer(13, 8, 8, "bytes", "short")
    fixed = model_of(replace(layer, weights=np.full_like(layer.weights, -128), bias=0 * layer.bias))
    kernels = [kernel for kernel in CORES["m4"].kernels if kernel.in_assembly and not kernel.method.only_adds]
    kernels = [kernel for kernel in kernels if kernel.supports(LayerJob(fixed.layers[0], True, False))]
    check_variants([Variant(kernel.method.name, kernel, fixed) for kernel in kernels], "m4", "m4", gcc, tmp_path)


@pytest.mark.parametrize("core_name", CORES)
@pytest.mark.slow
def test_the_planner_chooses_no_other_variant(core_name):
    def keys(chosen):
        """How it takes its inputs, and how it ends."""
        kernel, layer = chosen.kernel, chosen.job.layer
        build = kernel, layer.weight_bits, kernel.in_assembly and kernel.has_short_sums(chosen.job)
        return (*build, layer.byte_inputs, layer.input_low < 0, layer.clamps_inputs), (
            *build,
            kernel.finishes(chosen.job),
        )

    forced = set()
    for variant in variants(core_name):
        with only(core_name, variant.kernel):
            forced.update(keys(plan(variant.fixed, core_name).layers[0]))
    planned = (chosen for seed in range(60) for chosen in plan(seeded_model(seed)[0], core_name).layers)
    assert {key for chosen in planned for key in keys(chosen)} <= forced


def assemble(core_name, compiler, folder, **changes):
    kernel = next(kernel for kernel in CORES[core_name].kernels if kernel.in_assembly)
    arguments = {"method": kernel.method.value, "bits": 16, "inputs": 9, "outputs": 30, "tile": kernel.tile}
    arguments |= {"byte_inputs": 0, "signed_inputs": 1, "short_sums": 0, **changes}
    line = ", ".join(f"{key}={value}" for key, value in arguments.items())
    write_sources(folder, {"k.S": amalgamate(f'#include "mlp_kernels.h"\nmlp_kernel k, {line}\n', [CORES[core_name]])})
    compiler(core_name, [folder / "k.S"], folder / "k.o", ["-c", *["-mmcu=atmega328p"] * (core_name == "avr")])


@pytest.mark.parametrize("compiler", [gcc, compile_c])
@pytest.mark.parametrize("core_name", EMULATED)
def test_unsupported_parameters_do_not_assemble(core_name, compiler, tmp_path, capfd):
    assemble(core_name, compiler, tmp_path)
    supported = {kernel.method for kernel in CORES[core_name].kernels if kernel.in_assembly}
    wrong = [{"method": method.value} for method in InputMethod if method not in supported]
    wrong += [{"bits": 12}, {"bits": 32}, {"method": "MLP_ONES_PACKED"}, {"tile": 22}, {"tile": 3}, {"inputs": 0}]
    wrong += [{"byte_inputs": 1}, {"short_sums": 2}, {"input_bits": 9}, {"head": 4}, {"output_bits": 16}]
    for changes in wrong:
        with pytest.raises((MlptoolError, subprocess.CalledProcessError)) as failure:
            assemble(core_name, compiler, tmp_path, **changes)
        assert "unsupported kernel: " in str(failure.value) + capfd.readouterr().err, changes


def test_the_listing_in_the_manual_is_what_the_macros_give(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "internals" / "kernels.md").read_text(encoding="utf-8")
    call, listing = re.findall(r"^```asm\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    code = []
    for text in (f'#include "mlp_kernels.h"\n{call}', f".syntax unified\n.thumb\n{listing}"):
        write_sources(tmp_path, {"k.S": amalgamate(text, [CORES["m0plus"]])})
        gcc("m0plus", [tmp_path / "k.S"], tmp_path / "k.elf", ["-Wl,-e,0"])
        code.append(read_image(tmp_path / "k.elf").contents)
    assert code[0] == code[1] != b""
