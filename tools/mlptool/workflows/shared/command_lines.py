"""Commands that a user can paste, such as those that retrain an export's model and bring it back to its board."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mlptool.board.flash_record import last_flash
from mlptool.workflows.shared.files import shortest
from mlptool_export.emit.folder import DEFAULT_FOLDER, Export
from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.held_out import Origin, load_origin
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly

_USUAL = {"output": DEFAULT_FOLDER, "target": "c", "name": "model"}


def command_line(*words: object) -> str:
    """As it must be typed in this system's shell."""
    texts = ["mlptool", *map(str, words)]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)


def build_words(folder: Path) -> list[object]:
    return [] if folder == DEFAULT_FOLDER else ["--build", folder]


def training_commands(export: Export, addition: Path) -> list[str]:
    """Training and exporting; nothing if there is no record of the model's data, or the data has gone."""
    if export.model_path is None:
        return []
    model, path = export.fixed.model, Path(shortest(export.model_path))
    origin = load_origin(path, model)
    if origin is None or not origin.data.exists():
        return []
    words = _afresh(model, path, origin, addition) if isinstance(model.task, Anomaly) else ["--resume", path]
    return [command_line("train", *words, "--add", addition), _export_command(export, path)]


def flash_command(export: Export, port: str | None) -> str | None:
    """None unless mlptool flashed the real board that `port` stands for."""
    record = last_flash(export.folder)
    if record is None or record.port is None or port not in (None, record.port):
        return None
    named = [] if record.usb_serial else ["--port", record.port]
    return command_line("flash", "--board", record.board, *named, *build_words(export.folder))


def option_words(options: Mapping[str, object]) -> list[object]:
    """As the command line has them, without those that are None or False."""
    words: list[object] = []
    for name, value in options.items():
        if value is not None and value is not False:
            text = ",".join(map(str, value)) if isinstance(value, tuple | list) else value
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [text])]
    return words


def _afresh(model: Model, path: Path, origin: Origin, addition: Path) -> list[object]:
    """For a model that cannot be resumed."""
    reading = origin.options
    spelled = {
        "size": reading.size and f"{reading.size[1]}x{reading.size[0]}",
        "decimal": {".": "point", ",": "comma"}.get(reading.decimal or ""),
        "add": None,
    }
    options = {**reading.given(), **spelled, **model.settings, "test": origin.test, "output": path}
    earlier = [word for added in reading.add if added.resolve() != addition.resolve() for word in ("--add", added)]
    return [*([] if origin.data == BUNDLED_DIGITS else [origin.data]), *option_words(options), *earlier]


def _export_command(export: Export, model_path: Path) -> str:
    options = {
        export.fixed.format.name: True,
        "target": export.target.name,
        "name": export.name,
        "core": export.core,
        "canvas": export.canvas,
        "learn": export.fixed.learning is not None,
        "output": export.folder,
    }
    unusual = {name: value for name, value in options.items() if value != _USUAL.get(name)}
    return command_line("export", *([] if model_path == DEFAULT_MODEL else [model_path]), *option_words(unusual))
