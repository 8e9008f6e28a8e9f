"""Toolchains that differ from the usual: flags that reach only the compiler, the ESP8266, and no GNU extensions."""

import re
import subprocess
from dataclasses import replace
from itertools import takewhile
from unittest.mock import patch

import numpy as np
import pytest
from debian_gcc import gcc
from elftools.elf.elffile import ELFFile

import mlptool
from mlptool.emulation.measure import link, measure
from mlptool_export.cores import CORES
from mlptool_export.emit.arduino import arduino_files
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from support.feature_models import feature_model
from support.random_models import FORMATS, expected_replies, hard_inputs, random_model

ADAFRUIT_SAMD = ["-c", "-g", "-x", "assembler-with-cpp", "-DARDUINO=10819"]  # from its platform.txt


def network(form="q15"):
    model, x = random_model([90, 19, 7], "pixels", "tanh")
    fixed = mlptool.quantize(model, form)
    return fixed, hard_inputs(fixed, x)


def attributes(elf):
    """Those by which the linker chooses the instructions of its stubs."""
    text = subprocess.check_output(["arm-none-eabi-readelf", "-A", elf], text=True)
    return re.findall(r"Tag_(?:CPU_arch_profile|THUMB_ISA_use): .*", text)


@pytest.mark.parametrize(
    ("core", "assembler_flags"),
    [
        ("m0plus", []),
        ("m3", ["-mthumb", "-mcpu=cortex-m4"]),
        ("m4", []),
        ("m4", ["-mthumb", "-mcpu=cortex-m4"]),
        ("helium", []),
        ("helium", ["-mthumb", "-mcpu=cortex-m55"]),  # without the float ABI, there is no Helium
    ],
)
def test_the_library_builds_whatever_the_assembler_is_told(core, assembler_flags, tmp_path):
    fixed, inputs = network()
    library = arduino_files(fixed, "model", None, None)
    write_sources(tmp_path, {path.rpartition("/")[2]: text for path, text in library.items() if "/src/" in path})
    subprocess.run(
        ["arm-none-eabi-gcc", *ADAFRUIT_SAMD, *assembler_flags, *tmp_path.glob("*.S")], cwd=tmp_path, check=True
    )

    def as_arduino(core, sources, output, flags):
        assembled = [] if "-c" in flags else [path.with_suffix(".o") for path in tmp_path.glob("*.S")]
        gcc(core, [*(path for path in sources if path.suffix != ".S"), *assembled], output, flags)

    result, usual = (measure(core, tmp_path, inputs, fixed.output_count, ["-Os"], how) for how in (as_arduino, gcc))
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    assert result.flash_bytes == pytest.approx(usual.flash_bytes, abs=32)
    if not assembler_flags:
        ours, theirs = (attributes(link(core, tmp_path, tmp_path / "x.elf", compiler=how)) for how in (as_arduino, gcc))
        assert ours == theirs != []


def for_esp8266(core, sources, output, flags):
    """clang with that chip's few instructions, and the macros of its Arduino core."""
    features = [word for name in ("density", "mul32") for word in ("-Xclang", "-target-feature", "-Xclang", f"+{name}")]
    features += [word.replace("-Xclang", "-Xclangas") for word in features]
    general = takewhile(lambda word: word != "-Xclang", CORES[core].gcc)
    command = [*general, *features, "-via-file-asm", "-D__XTENSA_CALL0_ABI__", "-DESP8266"]
    with patch.dict(CORES, {core: replace(CORES[core], gcc=tuple(command))}):
        gcc(core, sources, output, [*flags, "-g0"])  # it cannot assemble its own debugging notes for this ABI


@pytest.mark.parametrize("form", FORMATS)
def test_an_esp8266_keeps_its_weights_in_flash(form, tmp_path):
    fixed, inputs = network(form)
    write_sources(tmp_path, c_files(fixed, "model"))
    flags = ["-Os", "-Wall", "-Wextra", "-Werror"]
    result = measure("xtensa", tmp_path, inputs, fixed.output_count, flags, for_esp8266)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))

    for more, in_flash in ([], True), (["-DMLP_WEIGHTS_IN_RAM"], False):
        for_esp8266("xtensa", [tmp_path / "model.c"], tmp_path / "model.o", [*flags, *more, "-c"])
        with (tmp_path / "model.o").open("rb") as file:
            sizes = {section.name: section["sh_size"] for section in ELFFile(file).iter_sections()}
        in_ram = sum(size for name, size in sizes.items() if name.startswith((".rodata", ".data")))
        assert (sizes.get(".irom.text", 0) >= fixed.parameter_bytes, in_ram == 0) == (in_flash, in_flash)


@pytest.mark.parametrize("core", ["m4", "helium", "xtensa"])
def test_other_compilers_meet_no_gnu_extension(core, tmp_path):
    fixed = feature_model([SpectrumStage.of(16, 1, 2, "log"), StatisticsStage.of(16, 1)], window=16, channels=1)
    write_sources(tmp_path, c_files(fixed, "model") | {"stdint.h": ""})
    gcc(core, [tmp_path / "model.c"], tmp_path / "model.i", ["-c", "-E", "-O2", "-U__GNUC__", "-I", str(tmp_path)])
    assert re.findall(r"__builtin_\w+|__asm__|__attribute__", (tmp_path / "model.i").read_text()) == []
