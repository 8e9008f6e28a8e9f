"""Checks on a command's files: that saving loses nothing, and that an export is of the present model."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mlptool.workflows.shared.results import PathName
from mlptool_export.emit.folder import DEFAULT_FOLDER, Export, load_export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.data.held_out import HELD_OUT_FILE, held_out_path
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.file import MODEL_FILE
from mlptool_trainer.model.float_model import Model


def check_output(path: Path, sources: Iterable[Path | None]) -> None:
    """So that neither the work nor one of the user's files is lost. `sources` are the files that will be read."""
    read = [source for source in sources if source and source.exists()]
    for kind, written in (MODEL_FILE, path), (HELD_OUT_FILE, held_out_path(path)):
        if written.exists() and any(source.samefile(written) for source in read):
            raise MlptoolError(f"saving would overwrite {written}, which is being read; choose another file with -o")
        kind.check_replaceable(written)
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise MlptoolError(f"cannot write {path}: {folder} is not a writable folder")


def current_export(folder: PathName, old_export: bool) -> Export:
    """Refuses an export whose model has been trained again since, unless `old_export` asks for just that."""
    export = load_export(folder)
    if export.model_path and not old_export and export.is_outdated:
        raise MlptoolError(
            f"{shortest(export.model_path)} has changed since it was exported to {folder}. "
            "Run `mlptool export` again, or add --old-export to go on with the older model."
        )
    return export


def as_exported(model: Model, folder: PathName = DEFAULT_FOLDER) -> FixedModel:
    """The export in `folder`, if it is of this model; else the model in the format that it was trained for."""
    with suppress(MlptoolError):
        exported = load_export(folder).fixed
        if exported.model.is_same_as(model):
            return exported
    return quantize(model)


def shortest(path: Path) -> str:
    return str(path).removeprefix(f"{Path.cwd().resolve()}{os.sep}")
