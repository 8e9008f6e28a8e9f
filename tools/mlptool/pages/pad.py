"""What the drawing pad can ask for: how things stand, the board's answer to a picture, and saving one under a label."""

import io
import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from mlptool.link.connection import Link
from mlptool.pages.pad_board import Lesson, PadBoard
from mlptool.pages.pad_drawings import Drawings
from mlptool.pages.pictures import picture_shape, shades
from mlptool.workflows.shared.on_board import DIFFERENT
from mlptool_export.emit.folder import Export
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.images.image_files import read_grey
from mlptool_trainer.data.images.image_sets import BlankImageError, picture_features
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import listed

Facts = dict[str, object]


@dataclass(frozen=True)
class Advice:
    """How to learn from the saved drawings."""

    text: str
    commands: tuple[str, ...] = ()


class Pad:
    def __init__(self, export: Export, connect: Callable[[], Link], drawings: Path, advice: Advice) -> None:
        fixed = export.fixed
        shape = picture_shape(fixed.model)
        if shape is None or not isinstance(fixed.task, Classification):
            raise MlptoolError("draw needs a model that classifies images; for this one, use `mlptool recall`")
        self.run = secrets.token_hex(8)  # a page that was opened before this run must first learn of its model
        self.board = PadBoard(fixed, connect)
        self._export, self._fixed, self._shape, self._advice = export, fixed, shape, advice
        self._labels, self._schema = fixed.model.output_names, Schema.of_model(fixed.model)
        self._drawings = Drawings(drawings, self._labels)

    def state(self) -> Facts:
        is_replaced = self._export.is_replaced
        return {
            "run": self.run,
            "labels": self._labels,
            "teachable": self.board.teachable,
            "lessons": len(self.board.lessons),
            "lost": self.board.trouble(),
            "board": self.board.description,
            "notice": is_replaced and "Another model has been exported since. To use it, start mlptool draw again.",
            "advice": asdict(self._present_advice()),
        }

    def answer(self, picture: bytes) -> Facts:
        _, features = self._read(picture)
        rows, columns = self._shape
        facts: Facts = {"pixels": shades(self._fixed.model, features).tolist(), "rows": rows, "columns": columns}
        if (answer := self.board.ask(self._fixed.encode(features))) is None:
            return facts | {"lost": self.board.fault}
        scores, microseconds = answer.reply.scores, answer.reply.microseconds
        return facts | {
            "label": self._labels[scores.argmax()],
            "shares": self._fixed.task.values(self._fixed.decode(scores)).tolist(),
            "time": f"{microseconds:,} \u00b5s per inference" + (", modelled" if answer.is_emulated else ""),
            "error": f"{DIFFERENT}. Run `mlptool test` to see how." if answer.differs else None,
        }

    def save(self, picture: bytes, label: str) -> Facts:
        """It is also a lesson, for a board that can learn."""
        if label not in self._labels:
            raise MlptoolError("The model has no such label.")
        grey, features = self._read(picture)
        try:
            path = self._drawings.save(grey, label)
        except (MlptoolError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise MlptoolError(f"The drawing was not saved: {cause}") from error
        self.board.relabel(Lesson(path.name, self._fixed.encode(features), label))
        return {"saved": str(path)}

    def forget(self) -> Facts:
        self.board.lessons = ()
        return {}

    def _read(self, picture: bytes) -> tuple[Array, Array]:
        """Its shades of grey, and its features."""
        name = "This picture"
        try:
            grey = read_grey(io.BytesIO(picture), name)
            return grey, picture_features(grey, self._schema, name)
        except BlankImageError as error:
            raise MlptoolError(f"{name} is blank.") from error
        except MlptoolError as error:
            raise MlptoolError(f"{str(error).replace(f'{name}:', name)}.") from error

    def _present_advice(self) -> Advice:
        in_use, folder = self._drawings.labels_in_use(), self._drawings.folder
        if foreign := [label for label in in_use if label not in self._labels]:
            return Advice(
                f"The folder {folder} also holds drawings of {listed(foreign)}, which this model does not know. "
                "Move those away before you train on it, or choose another folder with --save-to."
            )
        return self._advice if in_use else Advice(f"Drawings are saved in the folder {folder}, for training.")
