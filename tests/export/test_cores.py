"""Whole models on emulated cores against the numpy reference. test_kernels.py forces each kernel by itself."""

import numpy as np
import pytest
import unicorn
from debian_gcc import gcc
from unicorn import arm_const, riscv_const

import mlptool
from mlptool.emulation import unicorn_calls
from mlptool.emulation.measure import link, measure
from mlptool_export.cores import CORES
from mlptool_export.cores.core import UnicornCpu
from mlptool_export.cores.footprint import constant_bytes
from mlptool_export.cores.plan import plan
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.toolchain.tools import compile_c
from support.random_models import EMULATED, expected_replies, hard_inputs, random_model, seeded_model

IN_UNICORN = [name for name in EMULATED if isinstance(CORES[name].emulator, UnicornCpu)]
STRICT = ("-Wall", "-Wextra", "-Werror")


def check(core, fixed, x, folder, flags=("-O2",), compiler=gcc):
    inputs = hard_inputs(fixed, x)
    write_sources(folder, c_files(fixed, "model"))
    result = measure(core, folder, inputs, fixed.output_count, [*STRICT, *flags], compiler)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    return result


@pytest.mark.parametrize("core", EMULATED)
@pytest.mark.parametrize("seed", range(9, 27))
def test_random_models_are_exact(core, seed, tmp_path):
    fixed, x = seeded_model(seed)
    if core == "avr" and fixed.parameter_bytes > 60_000:
        fixed = mlptool.quantize(fixed.model, "q7")
    check(core, fixed, x, tmp_path, ["-Os" if seed % 4 > 1 else "-O2"], compile_c if seed % 2 else gcc)


FLAGS = {
    "unoptimised": ["-O0"],
    "frame-pointer": ["-O2", "-fno-omit-frame-pointer"],
    "lto": ["-O3", "-flto"],
    "pic": ["-O2", "-fPIC"],
    "portable": ["-O2", "-DMLP_PORTABLE"],
}


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize(
    ("core", "compiler"), [(c, cc) for c in EMULATED for cc in (gcc, compile_c) if (c, cc) != ("avr", compile_c)]
)
def test_no_flag_changes_a_result(core, compiler, flags, tmp_path):
    chosen = FLAGS[flags] + ["-fno-sanitize=undefined"] * (compiler is compile_c)
    if core == "avr" and flags == "pic":
        chosen = ["-Os", "-mcall-prologues"]  # an AVR has no position-independent code
    model, x = random_model([90, 19, 7, 3], "pixels", "relu", "tanh")
    check(core, mlptool.quantize(model, "q15"), x, tmp_path, chosen, compiler)


@pytest.mark.parametrize(("core", "compiler"), [("m0plus", compile_c), ("m4", gcc), ("rv32", gcc), ("avr", gcc)])
def test_weights_go_into_ram_on_request_except_on_an_avr(core, compiler, tmp_path):
    """The first layer's are in the .S file, and the others and the table in C."""
    model, x = random_model([90, 19, 3, 30], "pixels", "tanh")
    fixed = mlptool.quantize(model)
    usual, asked = (check(core, fixed, x, tmp_path, ["-O2", *f], compiler) for f in ([], ["-DMLP_WEIGHTS_IN_RAM"]))
    moved = 0 if core == "avr" else constant_bytes(plan(fixed, core))
    assert asked.ram_bytes - usual.ram_bytes == pytest.approx(moved, abs=64)


@pytest.mark.parametrize("core", IN_UNICORN)
@pytest.mark.parametrize(("sizes", "kind"), [([4096, 9], "counts"), ([5, 1000, 1], "real"), ([1000, 300, 2], "pixels")])
def test_wide_layers(core, sizes, kind, tmp_path):
    model, x = random_model(sizes, kind)
    check(core, mlptool.quantize(model, "q15" if sizes[0] != 1000 else "q4"), x, tmp_path)


def test_a_layer_above_32_kb_on_avr_and_a_refusal_past_its_reach(tmp_path):
    model, x = random_model([784, 32, 10])
    check("avr", mlptool.quantize(model), x, tmp_path / "fits")
    write_sources(tmp_path, c_files(mlptool.quantize(random_model([784, 48, 10])[0]), "model"))
    with pytest.raises(mlptool.MlptoolError, match="62,464"):
        c_files(mlptool.quantize(random_model([784, 48, 10])[0]), "model", "avr")
    with pytest.raises(mlptool.MlptoolError, match="62464"):
        link("avr", tmp_path, tmp_path / "image.elf")


@pytest.mark.parametrize("kind", ["pixels", "real"])
@pytest.mark.parametrize("core", ["m0plus", "m3", "m4"])
def test_an_input_at_an_odd_address(core, kind, tmp_path):
    model, x = random_model([37, 16, 3], kind)
    fixed = mlptool.quantize(model)
    inputs = hard_inputs(fixed, x)
    calls = measure(core, write_sources(tmp_path, c_files(fixed, "model")), inputs, 3, compiler=gcc, odd_address=True)
    np.testing.assert_array_equal(calls.replies, expected_replies(fixed, inputs))


INTERRUPTED = [([70, 20, 9], "pixels", "tanh"), ([70, 20, 9], "bits", "relu"), ([21, 9, 2], "real", "relu")]


@pytest.mark.parametrize(("sizes", "kind", "hidden"), INTERRUPTED)
@pytest.mark.parametrize("core", IN_UNICORN)
def test_interrupts_and_the_callers_registers(core, sizes, kind, hidden, tmp_path):
    """Before every instruction, what an interrupt may do: overwrite the stack below the stack pointer."""
    model, x = random_model(sizes, kind, hidden)
    fixed = mlptool.quantize(model)
    inputs = fixed.encode(x[:2])
    elf = link(core, write_sources(tmp_path, c_files(fixed, "model")), tmp_path / "image.elf", compiler=gcc)
    cpu = unicorn_calls.load(core, elf)
    if core == "rv32":
        names = ["GP", "TP", *(f"S{n}" for n in range(12))]
        stack, saved = riscv_const.UC_RISCV_REG_SP, [getattr(riscv_const, f"UC_RISCV_REG_{name}") for name in names]
    else:
        stack, saved = arm_const.UC_ARM_REG_SP, [getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(4, 12)]
    for register in saved:
        cpu.reg_write(register, 0x1234_0000 + register)

    def interrupt(*_):
        assert cpu.reg_read(stack) % 4 == 0
        cpu.mem_write(cpu.reg_read(stack) - 128, b"\x5a" * 128)

    cpu.hook_add(unicorn.UC_HOOK_CODE, interrupt)
    np.testing.assert_array_equal(
        unicorn_calls.call(core, cpu, elf, inputs, sizes[-1]).replies, expected_replies(fixed, inputs)
    )
    assert [cpu.reg_read(register) for register in saved] == [0x1234_0000 + register for register in saved]
    assert cpu.reg_read(stack) == unicorn_calls.STACK


@pytest.mark.parametrize(("sizes", "kind", "hidden"), INTERRUPTED)
def test_real_interrupts_on_avr(sizes, kind, hidden, tmp_path):
    model, x = random_model(sizes, kind, hidden)
    quiet = check("avr", mlptool.quantize(model), x, tmp_path)
    interrupted = check("avr", mlptool.quantize(model), x, tmp_path, ["-O2", "-DINTERRUPT_PERIOD=97"])
    assert interrupted.cycles.sum() > 1.2 * quiet.cycles.sum()
