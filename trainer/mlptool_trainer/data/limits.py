"""The most that the readers take. docs/internals/data-rules.md states them."""

from mlptool_trainer.errors import MlptoolError

ROWS = 20_000_000
FEATURES = 65_536
CLASSES = 1_000
LABEL_CHARACTERS = 200
MAGNITUDE = 1e18  # its square still fits a 32-bit float
TEXT_BYTES = 1_000_000_000
LINE_CHARACTERS = 2_000_000
ARRAY_BYTES = 2_000_000_000  # one data set in memory
IMAGE_PIXELS = 80_000_000
SOUND_SECONDS = 36_000  # in one file
SOUND_RATE = 768_000


def check(source: object, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise MlptoolError(f"{source}: {amount:,} {unit}, and the limit is {limit:,}")


def check_samples(source: object, rows: int, features: int, bytes_each: int) -> None:
    check(source, rows, ROWS, "rows")
    check(source, features, FEATURES, "features")
    check(source, rows * features * bytes_each, ARRAY_BYTES, "bytes of samples")
