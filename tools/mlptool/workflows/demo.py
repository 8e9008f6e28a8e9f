"""The main job from start to end, on the bundled digits and an emulated board."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from mlptool.board.firmware import tools_for
from mlptool.workflows.export import export_file
from mlptool.workflows.flash import flash
from mlptool.workflows.shared.results import SILENT, Reporter, Result
from mlptool.workflows.test import BoardTestResult, test
from mlptool.workflows.train import train_file
from mlptool_export.toolchain.tools import require
from mlptool_firmware.boards import BOARDS, DEFAULT_BOARD
from mlptool_trainer.data.dataset import BUNDLED_DIGITS

Step = Callable[[str, Callable[[], Result]], Result]  # given a command line, runs the function that does its work


def demo(*, reporter: Reporter = SILENT, step: Step = lambda command_line, work: work()) -> BoardTestResult:
    """`mlptool demo`. It works in a temporary folder, and returns the result of its last step."""
    for tool in tools_for(BOARDS[DEFAULT_BOARD]):
        require(tool)
    with TemporaryDirectory(prefix="mlptool-demo-") as folder:
        model, build = Path(folder, "model.npz"), Path(folder, "build")
        step("mlptool train", lambda: train_file(BUNDLED_DIGITS, model, reporter=reporter))
        step("mlptool export --q15", lambda: export_file(model, build, format="q15"))
        step("mlptool flash", lambda: flash(build, reporter=reporter))
        result = step("mlptool test", lambda: test(build, reporter=reporter))
    assert isinstance(result, BoardTestResult)
    return result
