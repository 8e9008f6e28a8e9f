"""How a user's files become features; the model carries it so that later files are read the same way."""

import codecs
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.pen import POINTS

LOWEST_SOUND_RATE = 1000


@dataclass(frozen=True)
class Spread:
    """A measure of the training samples: the lowest, typical and highest value."""

    low: float
    typical: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low - 1e-3 <= value <= self.high + 1e-3


@dataclass(frozen=True)
class InkStyle:
    """What the training images looked like, in pixels of their own size."""

    dark: bool  # the files had dark ink on a light background
    border: float  # the most ink that an image's outermost pixels held, 0 to 1
    height: float
    width: float  # of the wider ones
    extent: Spread  # the longer side of the box around the ink
    stroke: Spread
    row: Spread  # centre of mass
    column: Spread
    slant: Spread  # of the commoner ones
    usual_width: float | None = None  # None if it was not measured


@dataclass(frozen=True)
class SampleFormat:
    image_shape: tuple[int, int] | None = None  # rows, columns
    columns: tuple[str, ...] | None = None  # the features of one table row, if the table had a header
    window: int = 1  # table rows per sample
    pixel_max: int = 255
    ink: InkStyle | None = None  # only for ink on a background: then ink is high and the background zero
    label_columns: tuple[str, ...] = ()
    recording_column: str | None = None
    roles: str = ""  # a letter for each column of the training table: Feature, Label, Recording, Group or "-"
    step: int = 1  # table rows from one window's start to the next
    source_shape: tuple[int, int] | None = None  # of the training images, before any resizing
    encoding: str | None = None  # only if the user named one
    decimal: str | None = None
    rate: float | None = None  # readings per second, if they are known; an int if they are a whole number
    group_column: str | None = None
    is_drawing: bool = False  # a sample is a whole drawing, as `window` pen points
    sensors: tuple[str, ...] = ()  # whose tables were joined, if each had its own
    background: tuple[str, ...] = ()  # the labels that are no event, as text
    repeated: tuple[str, ...] = ()  # those whose recordings were cut into events and rests
    is_plain: bool = False  # the user wants no recording cut so
    has_words: bool = False  # the sound has a background class, and classes of events such as words
    full_scale: float = 1.0  # of sound in files of floats
    pads_with_background: bool = False  # a short clip of sound, and not with silence
    magnitudes: tuple[Spread, ...] = ()  # of the training readings, by which later ones in other units are noticed

    def of_drawings(self) -> "SampleFormat":
        return replace(self, window=POINTS, step=POINTS, is_drawing=True)

    @property
    def is_sound(self) -> bool:
        """A table's columns are no sound, and nor are slow readings, such as an accelerometer's."""
        return self.rate is not None and self.rate >= LOWEST_SOUND_RATE and not self.roles

    @property
    def sound_rate(self) -> int:
        assert self.rate
        return round(self.rate)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "SampleFormat":
        try:
            shape, columns, ink, recording = (fields[k] for k in ("image_shape", "columns", "ink", "recording_column"))
            return cls(
                image_shape=None if shape is None else _shape(shape),
                columns=None if columns is None else tuple(map(str, columns)),
                window=_count(fields["window"]),
                pixel_max=_count(fields["pixel_max"], 255),
                ink=None if ink is None else _ink_style(ink),
                label_columns=tuple(map(str, fields["label_columns"])),
                recording_column=None if recording is None else str(recording),
                group_column=None if (group := fields.get("group_column")) is None else str(group),
                roles=str(fields["roles"]),
                step=_count(fields["step"]),
                source_shape=None if fields["source_shape"] is None else _shape(fields["source_shape"]),
                encoding=None if fields["encoding"] is None else codecs.lookup(fields["encoding"]).name,
                decimal={None: None, ".": ".", ",": ","}[fields["decimal"]],
                rate=None if fields.get("rate") is None else as_rate(fields["rate"]),
                is_drawing=bool(fields.get("is_drawing")),
                sensors=tuple(map(str, fields.get("sensors", ()))),  # older files lack these
                background=tuple(map(str, fields.get("background", ()))),
                repeated=tuple(map(str, fields.get("repeated", ()))),
                is_plain=bool(fields.get("is_plain")),
                has_words=bool(fields.get("has_words")),
                full_scale=max(float(fields.get("full_scale", 1)), 1.0),
                pads_with_background=bool(fields.get("pads_with_background")),
                magnitudes=tuple(map(_spread, fields.get("magnitudes", ()))),
            )
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise MlptoolError(f"the description of the model's samples is damaged ({error})") from error


def usual_step(window: int) -> int:
    return max(window // 4, 1)


def as_rate(value: Any) -> float:
    if not 0 < (rate := float(value)) <= 1 << 20:
        raise ValueError(f"{value} is out of range")
    return int(rate) if rate.is_integer() else rate


def _count(value: Any, most: int = 1 << 20) -> int:
    if not 1 <= int(value) <= most:
        raise ValueError(f"{value} is out of range")
    return int(value)


def _shape(value: Any) -> tuple[int, int]:
    rows, columns = _count(value[0]), _count(value[1])
    _count(rows * columns)
    return rows, columns


def _spread(fields: Mapping[str, Any]) -> Spread:
    return Spread(*(float(fields[part]) for part in ("low", "typical", "high")))


def _ink_style(fields: Mapping[str, Any]) -> InkStyle:
    sizes = (float(fields[name]) for name in ("border", "height", "width"))
    extent, stroke, row, column, slant = (_spread(fields[k]) for k in ("extent", "stroke", "row", "column", "slant"))
    border, height, width = sizes
    usual_width = None if fields.get("usual_width") is None else float(fields["usual_width"])
    return InkStyle(bool(fields["dark"]), border, height, width, extent, stroke, row, column, slant, usual_width)
