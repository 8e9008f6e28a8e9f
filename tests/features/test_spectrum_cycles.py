"""The cycles and bytes of a whole model on one frame of 256 readings."""

from pathlib import Path

import pytest
from debian_gcc import gcc

from mlptool_export.cores.on_chip import cycles_on_chip
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from support.feature_models import check_on_core, feature_model, signals
from support.random_models import EMULATED
from support.recorded_figures import check_against_record

RECORD = Path(__file__).with_name("spectrum_cycles.json")
STAGE = SpectrumStage.of(256, 1, 20, "mel")


@pytest.mark.parametrize("core", EMULATED)
def test_no_more_cycles_or_bytes_than_recorded(core, tmp_path):
    fixed, inputs = feature_model([STAGE], window=256, channels=1, hidden=(), outputs=2), signals(2, 256, 1)
    fast = check_on_core(fixed, inputs, core, tmp_path)
    check_against_record(RECORD, core, fast)
    assert cycles_on_chip(fixed, core) == pytest.approx(fast.cycles.mean(), rel=0.3)
    for compiler, flag in (gcc, "-Os"), (compile_c, "-O2"):
        assert check_on_core(fixed, inputs, core, tmp_path, [flag], compiler).cycles.mean() <= 1.15 * fast.cycles.mean()
