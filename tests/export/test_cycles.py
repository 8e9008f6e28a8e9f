"""The cycles and bytes of five networks, and the model that prices instructions."""

from pathlib import Path

import pytest
from debian_gcc import gcc
from plain_peer import plain_loop

import mlptool
from mlptool.emulation.cycle_model import CycleClock
from mlptool.emulation.measure import measure
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.emit.c_source import c_files, write_sources
from support.random_models import EMULATED, random_model
from support.recorded_figures import check_against_record

RECORD = Path(__file__).with_name("cycles.json")
MODELS = {
    "sparse q15": ([200, 32, 10], "pixels", "relu", "q15"),
    "one-bit q15": ([64, 32, 10], "bits", "sigmoid", "q15"),
    "dense q7": ([16, 60, 40, 12], "light", "tanh", "q7"),
    "tiny q15": ([13, 16, 3], "real", "relu", "q15"),
    "sparse q4": ([144, 48, 24, 10], "pixels", "relu", "q4"),
}


@pytest.mark.parametrize("core", EMULATED)
@pytest.mark.parametrize("name", MODELS)
def test_no_more_cycles_or_bytes_than_recorded(name, core, tmp_path):
    *shape, form = MODELS[name]
    model, x = random_model(*shape)
    fixed = mlptool.quantize(model, form)

    def run(folder, files, *flags):
        return measure(
            core, write_sources(tmp_path / folder, files), fixed.encode(x[:8]), fixed.output_count, flags, gcc
        )

    fast, small = (run("ours", c_files(fixed, "model"), flag) for flag in ("-O2", "-Os"))
    check_against_record(RECORD, f"{name} {core}", fast)
    assert small.cycles.mean() <= 1.15 * fast.cycles.mean()
    assert cycles_on_chip(fixed, core) == pytest.approx(fast.cycles.mean(), rel=0.3)
    if form != "q4":
        assert fast.cycles.mean() < run("plain", plain_loop(fixed), "-O3").cycles.mean()


class Code:
    """Stands in for Unicorn: one block of machine code."""

    def __init__(self, hex_digits):
        self.code = bytes.fromhex(hex_digits)

    def hook_add(self, _kind, callback, *_):
        callback(self, 0, len(self.code), None)

    def mem_read(self, *_):
        return self.code


@pytest.mark.parametrize(
    ("core", "code", "cycles"),
    [
        ("m0plus", "0868 4843 30c9", 2 + 1 + 3),  # ldr r0,[r1]; muls r0,r1; ldm r1!,{r4,r5}
        ("m0plus", "10bd", 4),  # pop {r4,pc}, whose fifth cycle is the next block's refill
        ("m4", "0868 4a68 1368", 2 + 1 + 2),  # ldr r0,[r1]; ldr r2,[r1,#4]; ldr r3,[r2] waits for r2
        ("m4", "01fb0200", 1),  # mla
        ("m3", "01fb0200", 2),
        ("m3", "c861 8850", 1 + 2),  # str r0,[r1,#0x1c]; str r0,[r1,r2]
    ],
)
def test_the_cycle_model_follows_arms_tables(core, code, cycles):
    clock = CycleClock(core)
    clock.attach(Code(code))
    assert clock.cycles == cycles + (1 if core == "m0plus" else 2)  # with the jump into the block
