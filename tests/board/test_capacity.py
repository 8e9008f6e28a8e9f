import re
import subprocess

import pytest

from mlptool.board.build import bare_metal
from mlptool.board.capacity import TEST_STACK, estimated_needs, fits, needs, weights_go_in_ram
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import StatisticsStage
from support.board_jobs import random_fixed, refusal, succeed
from support.feature_models import feature_model


def section_sizes(image):
    table = subprocess.run(["size", image], capture_output=True, text=True, check=True).stdout
    return map(int, table.splitlines()[1].split()[:3])


@pytest.mark.parametrize("board", [name for name, board in BOARDS.items() if not board.fqbn])
def test_every_row_links_without_a_warning_and_within_its_estimate(tmp_path, monkeypatch, board):
    monkeypatch.setattr(bare_metal, "COMMON_FLAGS", (*bare_metal.COMMON_FLAGS, "-Werror"))
    fixed = random_fixed((64, 32, 10))
    export(fixed, tmp_path)
    image = flash(tmp_path, board, upload=False).image
    code, data, zeroed = section_sizes(image)
    estimate = estimated_needs(fixed, BOARDS[board])
    assert code + data <= estimate.flash < code + data + 3000
    weights = fixed.parameter_bytes if weights_go_in_ram(fixed, BOARDS[board]) else 0
    assert data + zeroed < estimate.ram + weights

    (tmp_path / "model.c").write_text("int model_predict(void) { return 0; }")
    code, data, zeroed = section_sizes(flash(tmp_path, board, upload=False).image)
    family = BOARDS[board].chip.family
    assert code + data <= family.test_flash
    assert data + zeroed + TEST_STACK <= family.test_ram + 64 + 2 * 10


def test_a_model_too_large_is_refused_with_a_size_that_fits(tmp_path, monkeypatch):
    export(random_fixed((784, 32, 10)), tmp_path / "build")
    monkeypatch.setattr(bare_metal, "compile_c", None)
    message = refusal(tmp_path, "flash", "--board", "uno", "--no-upload")
    monkeypatch.undo()
    assert "32,256" in message
    width = int(re.search(r"--hidden (\d+)", message)[1])
    assert not fits(random_fixed((784, width + 2, 10)), BOARDS["uno"])
    export(random_fixed((784, width, 10)), tmp_path / "build")
    succeed(tmp_path, "flash", "--board", "uno", "--no-upload")


@pytest.mark.parametrize(
    ("sizes", "board", "limit"), [((2000, 1, 2), "uno", "2,048"), ((784, 48, 10), "mega", "65,536")]
)
def test_ram_and_the_reach_of_lpm_are_limits_too(tmp_path, sizes, board, limit):
    export(random_fixed(sizes), tmp_path / "build")
    assert limit in refusal(tmp_path, "flash", "--board", board, "--no-upload")


def test_near_the_limit_the_image_decides(tmp_path):
    uno, branches = BOARDS["uno"], [StatisticsStage.of(32, 3), SpectrumStage.of(32, 3, 16, "even")]
    fits_in_fact, too_large = (feature_model(branches, 32, 3, hidden=(width,)) for width in (122, 140))
    assert estimated_needs(fits_in_fact, uno).flash > uno.flash_bytes and fits(fits_in_fact, uno)
    export(fits_in_fact, tmp_path / "build", core="avr")
    code, data, _ = section_sizes(flash(tmp_path / "build", "uno", upload=False).image)
    assert code + data == needs(fits_in_fact, uno).flash <= uno.flash_bytes

    export(too_large, tmp_path / "build", core="avr")
    message = refusal(tmp_path, "flash", "--board", "uno", "--no-upload")
    needed = int(re.search(r"\d+,\d+", message)[0].replace(",", ""))
    assert uno.flash_bytes < needed < estimated_needs(too_large, uno).flash
