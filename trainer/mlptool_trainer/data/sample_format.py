"""How a user's files become features; the model carries it so that later files are read the same way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SampleFormat:
    image_shape: tuple[int, int] | None = None  # rows, columns
    columns: tuple[str, ...] | None = None
    window: int = 1
