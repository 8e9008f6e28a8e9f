"""Train a small neural network, turn it into integers, and test it on a microcontroller. See docs/first-steps.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from mlptool_trainer import __version__ as __version__

if TYPE_CHECKING:
    from mlptool.link import protocol as protocol
    from mlptool.workflows.bench import bench as bench
    from mlptool.workflows.boards import boards as boards
    from mlptool.workflows.demo import demo as demo
    from mlptool.workflows.draw import draw as draw
    from mlptool.workflows.evaluate import evaluate as evaluate
    from mlptool.workflows.export import export_file as export_file
    from mlptool.workflows.flash import flash as flash
    from mlptool.workflows.import_ import import_file as import_file
    from mlptool.workflows.listen import listen as listen
    from mlptool.workflows.read import read as read
    from mlptool.workflows.recall import recall as recall
    from mlptool.workflows.record import record as record
    from mlptool.workflows.report import report as report
    from mlptool.workflows.shared.results import Reporter as Reporter
    from mlptool.workflows.test import test as test
    from mlptool.workflows.train import train_file as train_file
    from mlptool_export.emit.folder import export as export
    from mlptool_export.program.canvas import Canvas as Canvas
    from mlptool_export.program.fixed_model import FixedModel as FixedModel
    from mlptool_export.program.lessons import Lessons as Lessons
    from mlptool_export.quantize.quantizer import quantize as quantize
    from mlptool_trainer.errors import MlptoolError as MlptoolError
    from mlptool_trainer.importing.files import import_model as import_model
    from mlptool_trainer.importing.sklearn_models import from_sklearn as from_sklearn
    from mlptool_trainer.learning.training import train as train
    from mlptool_trainer.model.float_model import Model as Model
    from mlptool_trainer.model.float_model import load as load

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "Canvas": "mlptool_export.program.canvas",
    "FixedModel": "mlptool_export.program.fixed_model",
    "Lessons": "mlptool_export.program.lessons",
    "MlptoolError": "mlptool_trainer.errors",
    "Model": "mlptool_trainer.model.float_model",
    "Reporter": "mlptool.workflows.shared.results",
    "bench": "mlptool.workflows.bench",
    "boards": "mlptool.workflows.boards",
    "demo": "mlptool.workflows.demo",
    "draw": "mlptool.workflows.draw",
    "evaluate": "mlptool.workflows.evaluate",
    "export": "mlptool_export.emit.folder",
    "export_file": "mlptool.workflows.export",
    "flash": "mlptool.workflows.flash",
    "from_sklearn": "mlptool_trainer.importing.sklearn_models",
    "import_file": "mlptool.workflows.import_",
    "import_model": "mlptool_trainer.importing.files",
    "listen": "mlptool.workflows.listen",
    "load": "mlptool_trainer.model.float_model",
    "quantize": "mlptool_export.quantize.quantizer",
    "read": "mlptool.workflows.read",
    "recall": "mlptool.workflows.recall",
    "record": "mlptool.workflows.record",
    "report": "mlptool.workflows.report",
    "test": "mlptool.workflows.test",
    "train": "mlptool_trainer.learning.training",
    "train_file": "mlptool.workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "protocol":  # a whole module, for those who speak to a board themselves
        return import_module("mlptool.link.protocol")
    if name not in _HOMES:
        raise AttributeError(f"module 'mlptool' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
