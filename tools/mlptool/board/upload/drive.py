"""Copying an image to a board's USB drive. A debug chip then remounts the drive, with FAIL.TXT if it failed."""

import os
import time
from contextlib import suppress
from pathlib import Path

from mlptool_trainer.errors import MlptoolError

REMOUNT_SECONDS = 8.0  # then the handshake decides: not every system mounts the drive again


def write(image: Path, drive: Path) -> None:
    old_failure = _failure(drive)
    _wait_for_remount(drive, copy_to(image, drive), old_failure)


def copy_to(image: Path, drive: Path) -> Path:
    copy = drive / f"mlptool{image.suffix}"
    try:
        with copy.open("wb") as file:
            file.write(image.read_bytes())
            file.flush()
            with suppress(OSError):  # the chip may take the drive away as soon as it has the last byte
                os.fsync(file.fileno())
    except OSError as error:
        raise MlptoolError(
            f"Cannot write to {drive}: {error.strerror}. Unplug the board and plug it in again."
        ) from error
    return copy


def _wait_for_remount(drive: Path, copy: Path, old_failure: str | None) -> None:
    give_up = time.monotonic() + REMOUNT_SECONDS
    while time.monotonic() < give_up:
        remounted = _remounted(drive, copy)
        failure = _failure(drive)
        if failure is not None and (remounted or failure != old_failure):
            raise MlptoolError(f"The board refused the image. Its FAIL.TXT says: {failure}")
        if remounted:
            return
        time.sleep(0.1)


def _remounted(drive: Path, copy: Path) -> bool:
    try:
        return any(drive.iterdir()) and not copy.exists()
    except OSError:
        return False


def _failure(drive: Path) -> str | None:
    try:
        return " ".join((drive / "FAIL.TXT").read_text(encoding="latin-1").split())
    except OSError:
        return None
