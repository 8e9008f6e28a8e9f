"""What a chip adds to its core's cycles."""

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import mlptool
from mlptool.board.capacity import weights_go_in_ram
from mlptool.emulation.cost import cost
from mlptool.emulation.measure import measure
from mlptool.fit.budget import Budget
from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_firmware import timing
from mlptool_firmware.boards import BOARDS
from mlptool_firmware.timing import Timing
from support.random_models import random_model

HEADER = """
#include <stdint.h>
#define MODEL_OUTPUTS 1
typedef int16_t model_input_t;
int model_predict(const int16_t *input, int16_t *scores);
"""
TWO_SWEEPS = """
#include "model.h"
static const uint32_t table[64] __attribute__((aligned(16))) = {1};
int model_predict(const int16_t *input, int16_t *scores) {
    for (int sweep = 0; sweep < 2; sweep++)
        for (int word = 0; word < *input; word++) *scores = (int16_t)((const volatile uint32_t *)table)[word];
    return 0;
}
"""


@pytest.mark.parametrize(
    ("chip", "words", "misses"),
    [(Timing(2, 8), 10, 20), (Timing(5, 8, 8), 16, 8), (Timing(5, 8, 8), 18, 18), (Timing(2, 16, 8), 18, 5)],
)
def test_a_read_waits_unless_its_line_is_among_the_last(chip, words, misses, tmp_path):
    (tmp_path / "model.h").write_text(HEADER)
    (tmp_path / "model.c").write_text(TWO_SWEEPS)
    free, waiting = (measure("m4", tmp_path, np.int16([[words]]), 1, timing=t).cycles[0] for t in (Timing(), chip))
    assert waiting - free == misses * chip.wait_states


@pytest.mark.parametrize(
    ("core", "chip", "slowdown"),
    [
        ("m0plus", timing.NRF51, 1.005),
        ("m0plus", timing.STM32G0_AT_64_MHZ, 1.1),
        ("m4", timing.STM32L4_AT_120_MHZ, 1.3),
    ],
)
def test_the_estimate_and_the_worst_case_follow_the_chip(core, chip, slowdown):
    model, x = random_model([40, 48, 10], "light", "tanh")
    fixed = mlptool.quantize(model)
    bare, real = (cost(fixed, core, fixed.encode(x[:3]), timing=each) for each in (Timing(), chip))
    assert slowdown * bare.mean_cycles < real.mean_cycles < real.worst_cycles
    assert cycles_on_chip(fixed, core, chip) == pytest.approx(real.mean_cycles, rel=0.2)


def test_an_rp2040_waits_for_every_word_that_its_16_kb_cache_lacks():
    chip = timing.RP2040_AT_125_MHZ
    assert (chip.waits_for(4000), chip.cache_bytes) == (1000 * chip.wait_states, 16 * 1024)


def test_a_time_budget_counts_the_waits():
    model, _ = random_model([40, 48, 10], "light", "tanh")
    bare, real = (
        Budget(BOARDS[name]).cost(model).milliseconds * BOARDS[name].clock_hz for name in ("virtual-m4", "microbit-v2")
    )
    assert real > 1.3 * bare


def test_weights_go_in_ram_where_that_is_faster_and_there_is_room(tmp_path):
    small, large = (
        mlptool.quantize(random_model(sizes, "light", "tanh")[0]) for sizes in ([40, 48, 10], [300, 250, 4])
    )
    assert not weights_go_in_ram(large, BOARDS["microbit-v2"])
    mlptool.export(small, tmp_path)
    for board, is_in_ram in ("microbit-v2", True), ("microbit", False):
        with mlptool.flash(tmp_path, board, upload=False).image.open("rb") as file:
            data = ELFFile(file).get_section_by_name(".data")
            assert (data is not None and data["sh_size"] >= small.parameter_bytes) == is_in_ram
