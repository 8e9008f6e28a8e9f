"""Any file of sound as 16-bit readings of one channel. The libraries are imported late, since they are slow to load."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array
from mlptool_trainer.data import edge_impulse, limits
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stage import INT16_RANGE

FULL_SCALE = 1 << 15
_SUFFIXES = ".wav .wave .flac .ogg .oga .opus .mp3 .mp2 .aif .aiff .aifc .au .snd .caf .w64 .rf64 .sph .voc".split()  # noqa: SIM905
_UNREAD_SUFFIXES = (".m4a", ".m4b", ".mp4", ".aac", ".wma", ".webm", ".amr", ".3gp")  # libsndfile has no codec for them
_BYTE_ORDERS = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
_MOST_CHUNKS = 1000  # before the sound; real files have a handful
# A program that writes to a pipe cannot go back to fill in the length, and claims about 2 or exactly 4 GiB instead.
_OPEN_LENGTHS = range(0x7FFF_E000, 0x8000_0001), range(0xFFFF_FFFF, 1 << 32)


def is_sound(path: Path) -> bool:
    """Also of a kind that is not read, so that it can be refused by name."""
    return path.suffix.lower() in (*_SUFFIXES, *_UNREAD_SUFFIXES) or edge_impulse.is_microphone(path)


@dataclass(frozen=True)
class AudioFile:
    path: Path
    rate: int = 0
    length: int = 0  # readings of each channel
    peak: float = 0.0  # the largest reading of a file of floats, which may go beyond 1; 0 for any other file
    full_scale: float = 1.0  # the float that becomes the largest 16-bit reading
    unfinished_at: int | None = None  # where the header has the length of the sound, if that is too small

    @classmethod
    def at(cls, path: Path) -> "AudioFile":
        """Refuses a file that is cut, empty or too long before it reads the sound."""
        if path.suffix.lower() in _UNREAD_SUFFIXES:
            raise MlptoolError(f"{path}: {path.suffix} sound cannot be decoded; convert it to WAV, FLAC, Ogg or MP3")
        audio = cls(path, unfinished_at=_check_header(path))
        with audio._opened() as file:
            if not file.frames:
                raise MlptoolError(f"{path}: holds no sound; record it again, or remove it")
            limits.check(path, file.samplerate, limits.SOUND_RATE, "readings a second")
            limits.check(path, -(-file.frames // file.samplerate), limits.SOUND_SECONDS, "seconds of sound")
            blocks = _blocks(file, limits.SOUND_SECONDS) if file.subtype in ("FLOAT", "DOUBLE") else ()
            peak = float(np.max([0, *(np.abs(block).max() for block in blocks)]))
            if not np.isfinite(peak):
                raise MlptoolError(f"{path}: has a reading that is not a finite number; save it again")
            return replace(audio, rate=file.samplerate, length=file.frames, peak=peak)

    def length_at(self, rate: int) -> int:
        return max(round(self.length * rate / self.rate), 1)

    def read(self, rate: int, seconds: int = limits.SOUND_SECONDS) -> Array:
        """The mean of the channels, as int16."""
        readings, filled = np.zeros(min(self.length_at(rate), seconds * rate), np.int16), 0
        gain = FULL_SCALE / (self.full_scale if self.peak else 1)
        with self._opened() as file:
            for block in _resampled(_blocks(file, seconds), self.rate, rate):
                block = block[: len(readings) - filled]
                readings[filled : filled + len(block)] = np.rint(block * gain).clip(*INT16_RANGE)
                filled += len(block)
        return readings[: max(filled, 1)]  # an MP3 file's length is only an estimate

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import soundfile

        source: Path | io.BytesIO = self.path
        if self.unfinished_at is not None:
            source = io.BytesIO(self.path.read_bytes())
            for place in 4, self.unfinished_at:  # the lengths of the file and of the sound are left open
                source.getbuffer()[place : place + 4] = b"\xff" * 4
        elif edge_impulse.is_recording(self.path):
            table, source = edge_impulse.read_recording(self.path), io.BytesIO()
            soundfile.write(source, table.numbers([0]) / FULL_SCALE, round(table.rate or 1), "FLOAT", format="WAV")
            source.seek(0)
        try:
            with soundfile.SoundFile(source) as file:
                file.seekable = lambda: False  # or soundfile seeks after each block, which makes an MP3 decoder click
                yield file
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(".")
            raise MlptoolError(f"{self.path}: cannot be read as sound ({cause}); save it again as WAV") from error


def _blocks(file: Any, seconds: int) -> Iterator[Array]:
    """Of at most a second, so that little memory is needed whatever the rates and the channels."""
    size, left = min(BLOCK_VALUES // file.channels, file.samplerate), seconds * file.samplerate
    while left > 0 and len(block := file.read(min(size, left), always_2d=True)):
        left -= len(block)
        yield block @ np.full(file.channels, 1 / file.channels)


def _resampled(blocks: Iterator[Array], old_rate: int, new_rate: int) -> Iterator[Array]:
    if old_rate == new_rate:
        yield from blocks
        return
    import soxr

    stream, first = soxr.ResampleStream(old_rate, new_rate, 1, "float64"), next(blocks, np.zeros(1))
    offset = first.mean()  # the resampler takes all before and after the file for zero, so an offset would click
    yield stream.resample_chunk(first - offset) + offset
    for block in blocks:
        yield stream.resample_chunk(block - offset) + offset
    yield stream.resample_chunk(first[:0], last=True) + offset


def _check_header(path: Path) -> int | None:
    """libsndfile trusts a WAV header that claims too little, and takes what there is if it claims too much.

    Returns the place of a length that is too small, as a recorder leaves it when it loses power."""
    size = path.stat().st_size
    if not size:
        raise MlptoolError(f"{path}: is empty; record it again, or remove it")
    with path.open("rb") as file:
        start = file.read(12)
        if start[:4] not in _BYTE_ORDERS or not b"WAVE".startswith(start[8:]):
            return None
        chunk_header, long_length = struct.Struct(f"{_BYTE_ORDERS[start[:4]]}4sI"), None
        for _ in range(_MOST_CHUNKS):
            if len(header := file.read(chunk_header.size)) < chunk_header.size:
                break
            (name, length), place = chunk_header.unpack(header), file.tell()
            if name == b"ds64":  # RF64 states the sound's length here, after the file's
                long_length = int.from_bytes(file.read(16)[8:], "little")
            if name == b"data":
                if long_length is None and any(length in lengths for lengths in _OPEN_LENGTHS):
                    return None
                if (claimed := long_length or length) > size - place:
                    raise MlptoolError(
                        f"{path}: is cut short, with {size - place:,} of its {claimed:,} bytes of sound; "
                        "copy it again, or remove it"
                    )
                file.seek(place + claimed)
                return place - 4 if long_length is None and _is_more_sound(file.read(), chunk_header) else None
            file.seek(place + length + length % 2)
    raise MlptoolError(f"{path}: is cut short or damaged before its sound begins; copy it again, or remove it")


def _is_more_sound(rest: bytes, chunk_header: struct.Struct) -> bool:
    """Whether what follows the sound is neither padding, nor tags, nor another chunk."""
    rest = rest.removeprefix(b"\0")
    if len(rest.strip(b"\0")) < chunk_header.size or rest.startswith((b"ID3", b"TAG")):
        return False
    name, length = chunk_header.unpack_from(rest)
    return not (name.isascii() and name.decode().isprintable() and length <= len(rest))
