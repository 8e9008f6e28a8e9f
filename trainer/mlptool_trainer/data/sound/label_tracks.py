"""Audacity's label tracks: a text file beside a sound, with a line of start, end and label for each event."""

import re
import unicodedata
from pathlib import Path

from mlptool_trainer.data.recording import LabelledSpan
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError

_LINE = re.compile(r"(\d+[.,]\d+|\d+)\t(\d+[.,]\d+|\d+)(?:\t([^\t]*))?")
_NAME_ENDINGS = re.compile(r"(?i)[-_ .]*(labels?|label track)$")


def find_tracks(sounds: list[Path]) -> dict[Path, Path]:
    """The track of each sound that has one: it has the sound's name, or the sound is alone in its folder."""
    tracks = {}
    for folder in dict.fromkeys(sound.parent for sound in sounds):
        own = [sound for sound in sounds if sound.parent == folder]
        named = {name.casefold(): sound for sound in own for name in (sound.stem, sound.name)}
        for text in sorted(path for path in folder.iterdir() if path.suffix.lower() == ".txt"):
            if text.name.startswith(".") or not _LINE.fullmatch(next(iter(_lines(text)), "")):
                continue
            sound = named.get(text.stem.casefold()) or named.get(_NAME_ENDINGS.sub("", text.stem).casefold())
            if sound is None and len(sounds) == 1 and len(_sounds_like(own[0])) > 1:
                continue  # the user named one sound of several
            if (sound := sound or (own[0] if len(own) == 1 else None)) is None or sound in tracks:
                raise MlptoolError(f"{text}: is a label track of no sound; give it the name of its sound, or remove it")
            tracks[sound] = text
    return tracks


def read_track(path: Path, rate: int, file_label: str, encoding: str | None) -> tuple[LabelledSpan, ...]:
    """Events that are not named, or only numbered 1, 2, 3 as Audacity does by itself, get the label of the file."""
    spans = []
    for number, line in enumerate(_lines(path, encoding), 1):
        if not line.strip() or line.startswith("\\"):  # such a line has the frequencies of the label above it
            continue
        if not (match := _LINE.fullmatch(line)):
            raise MlptoolError(f"{path}, line {number}: expected a start, an end and a label, with tabs between them")
        start, stop = sorted(round(float(time.replace(",", ".")) * rate) for time in match.group(1, 2))
        spans.append(LabelledSpan(start, max(stop, start + 1), unicodedata.normalize("NFC", (match[3] or "").strip())))
    spans.sort()
    counts = [re.fullmatch(r"(?:Sound ?)?(\d{1,9})", span.label) for span in spans]
    numbers = [int(count[1]) for count in counts if count]
    is_numbered = len(numbers) == len(spans) > 1 and numbers[0] > 0 and numbers == sorted(set(numbers))
    return tuple(span._replace(label=file_label) if is_numbered or not span.label else span for span in spans)


def _sounds_like(sound: Path) -> list[Path]:
    return [path for path in sound.parent.iterdir() if path.suffix == sound.suffix]


def _lines(path: Path, encoding: str | None = None) -> list[str]:
    return read_text(path, encoding).text.splitlines() if path.stat().st_size else []
