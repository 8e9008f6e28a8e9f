"""Train a small neural network, turn it into integers and export it for a microcontroller."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlptool_export.folder import export as export
    from mlptool_export.quantizer import quantize as quantize
    from mlptool_trainer.errors import MlptoolError as MlptoolError

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "MlptoolError": "mlptool_trainer.errors",
    "export": "mlptool_export.folder",
    "quantize": "mlptool_export.quantizer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlptool' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
