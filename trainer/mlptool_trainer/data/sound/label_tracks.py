"""Audacity's label tracks: a text file beside a sound, with a line of start, end and label for each event."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from mlptool_trainer.data import limits
from mlptool_trainer.data.recording import LabelledSpan
from mlptool_trainer.data.tables.cells import parse_number
from mlptool_trainer.data.tables.layout import split_cells
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError

_HEAD_LINES = 10
_NAME_ENDINGS = re.compile(r"(?i)[-_ .]*(labels?|label track)$")


def find_tracks(sounds: list[Path]) -> dict[Path, Path]:
    """The track of each sound that has one: it has the sound's name, or the sound is alone in its folder."""
    tracks, by_folder = {}, defaultdict(list)
    for each in sounds:
        by_folder[each.parent].append(each)
    for folder, own in by_folder.items():
        named = {name.casefold(): sound for sound in own for name in (sound.stem, sound.name)}
        for text in sorted(path for path in folder.iterdir() if path.suffix.lower() == ".txt"):
            sound = named.get(text.stem.casefold()) or named.get(_NAME_ENDINGS.sub("", text.stem).casefold())
            if text.name.startswith(".") or not any(map(_label_in, _lines(text)[:_HEAD_LINES])):
                if sound and not text.stat().st_size:
                    raise MlptoolError(f"{text}: is an empty label track; export the labels again, or remove it")
                continue
            if sound is None and "\t" not in "".join(_lines(text)):
                continue  # it is some other table
            if sound is None and len(own) < len(list(folder.glob(f"*{own[0].suffix}"))):
                continue  # the user named one sound of several
            if (sound := sound or (own[0] if len(own) == 1 else None)) is None or sound in tracks:
                raise MlptoolError(f"{text}: is a label track of no sound; give it the name of its sound, or remove it")
            tracks[sound] = text
    return tracks


def read_track(path: Path, rate: int, file_label: str, encoding: str | None) -> tuple[LabelledSpan, ...]:
    """Events that are not named, or only numbered 1, 2, 3 as Audacity does by itself, get the label of the file."""
    spans = []
    for number, line in enumerate(_lines(path, encoding), 1):
        if found := _label_in(line):
            start, stop = sorted(round(seconds * rate) for seconds in found[:2])
            spans.append(LabelledSpan(start, max(stop, start + 1), found[2]))
        elif re.search(r"\d\.\d", line) and not line.startswith("\\"):  # those have the frequencies of a label
            raise MlptoolError(f"{path}, line {number}: expected a start, an end and a label, with tabs between them")
    spans.sort()
    counts = [re.fullmatch(r"(?:Sound ?)?(\d{1,9})(?:\.0)?", span.label) for span in spans]
    numbers = [int(count[1]) for count in counts if count]
    is_numbered = len(numbers) == len(spans) > 1 and numbers[0] > 0 and numbers == sorted(set(numbers))
    return tuple(span._replace(label=file_label) if is_numbered or not span.label else span for span in spans)


def _label_in(line: str) -> tuple[float, float, str] | None:
    cells = split_cells(line, next((separator for separator in "\t;," if separator in line), " "))
    times = [parse_number(cell.replace(",", ".")) for cell in cells[:2]]
    times_read = [time for time in times if time is not None and 0 <= time < limits.MAGNITUDE]
    label = unicodedata.normalize("NFC", " ".join(cells[2:]))
    return (times_read[0], times_read[1], label) if len(times_read) == 2 else None


def _lines(path: Path, encoding: str | None = None) -> list[str]:
    return read_text(path, encoding).text.splitlines() if path.stat().st_size else []
