"""Finding the files of a data set in a folder, each with the label that its folder or its own name gives."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mlptool_trainer.data import edge_impulse
from mlptool_trainer.data.images.image_files import is_image
from mlptool_trainer.data.sound.audio_files import is_sound
from mlptool_trainer.data.sound.label_tracks import find_tracks
from mlptool_trainer.data.tables.table_files import RATE_SUFFIX, TEXT_SUFFIXES, is_table
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted, listed, quoted

LabelledFiles = list[tuple[Path, str]]

_KINDS = {"images": is_image, "sounds": is_sound, "tables": is_table}
_CLUTTER = re.compile(
    r"(?i)\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.\w+)*|notes\.txt"
    r"|((study)?metadata|annotation)\.csv"  # Sensor Logger's notes
)
_RESERVED = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d|(train|test)(ing)?")
_NUMBERED = re.compile(r"img[-_ ]?(\d{1,9})", re.IGNORECASE)

# The number of a recording is no part of its label: lift.3.csv, lift_12.wav, 7_anna_3.wav or 0042-lift.png.
_NUMBER_LAST = re.compile(r"(.+?)(?:(?:[-_ .]+\(?\d[\dT:]*\)?)+|(?<=[^\W\d_]{3})\d+)")  # a number or a date, at the end
_NUMBER_FIRST = re.compile(r"(?:\d+[-_ .]+)+(.+)")
_SEPARATOR = re.compile(r"[-_ ]")


def entries(folder: Path) -> list[Path]:
    """Without what systems and editors leave about, in an order that is the same everywhere."""
    return sorted((path for path in folder.iterdir() if not _is_clutter(path)), key=lambda path: path.name)


def find_goals(folder: Path) -> Path | None:
    # Windows hides extensions, so Notepad's file may end up with two.
    return next((path for path in entries(folder) if path.name.lower() in ("goals.txt", "goals.txt.txt")), None)


def own_parts(folder: Path) -> tuple[Path, Path | None] | None:
    """The training and test parts of a data set that comes divided. The second may be empty or missing."""
    stems = {path.stem.lower(): path for path in entries(folder) if path.is_dir() or is_table(path)}
    train, test = (stems.get(name) or stems.get(name + "ing") for name in ("train", "test"))
    if train and train.is_dir() and len(stems) == 1 + bool(test) and not (test and _holds_files(test)):
        return train, None
    return (train, test) if train and test else None


def numbered_images(goals: Path, encoding: str | None) -> tuple[LabelledFiles, tuple[str, ...]]:
    """img0.bmp, img1.bmp and so on, each with its word of goals.txt; and notes."""
    images: dict[int, Path] = {}
    for path in entries(goals.parent):
        match = _NUMBERED.fullmatch(path.stem)
        if match and is_image(path) and images.setdefault(int(match[1]), path) != path:
            raise MlptoolError(f"{images[int(match[1])]} and {path.name} have the same number; remove one")
    if not images:
        raise MlptoolError(f"{goals}: there is no img0.bmp beside it")
    text, notes = read_text(goals, encoding)
    labels = _goals_in(goals, text)
    first = 1 if 0 not in images and len(images) == len(labels) else 0
    for number in range(first, first + len(images)):
        if number not in images:
            missing = goals.with_name(f"img{number}{images[max(images)].suffix}")
            raise MlptoolError(f"{missing} is missing: the numbering goes on to {images[max(images)].name}")
    if len(images) != len(labels):
        raise MlptoolError(f"{goals}: has {counted(len(labels), 'label')} for {counted(len(images), 'image')}")
    return [(images[number], label) for number, label in enumerate(labels, first)], notes


class ClassFiles(NamedTuple):
    files: LabelledFiles
    kind: str  # one of _KINDS
    notes: tuple[str, ...]
    tracks: dict[Path, Path]  # the label track of each sound that has one


def class_files(folder: Path, known: Collection[str] = (), usual_label: str | None = None) -> ClassFiles:
    """Each file of the commonest kind with its class. A model's labels are `known`."""
    loose = [path for path in entries(folder) if not path.is_dir()]
    nested = {path: _label(top.name) for top in entries(folder) if top.is_dir() for path in _files_under(top)}
    tracks = find_tracks(list(filter(is_sound, (*loose, *nested))))
    sidecars = set(tracks.values())
    kinds = {path: _kind(path) for path in (*loose, *nested) if path not in sidecars}
    choices = [([(path, nested[path]) for path in nested if kinds.get(path) == kind], kind) for kind in _KINDS]
    for kind in _KINDS:
        named = _with_labels_of_names(folder, [path for path in loose if kinds.get(path) == kind], known)
        if _names_give_classes(named, kind, known, usual_label) or (kind == "sounds" and _are_marked(named, tracks)):
            choices.append((named, kind))
        elif usual_label:
            choices.append(([(path, usual_label) for path, _ in named], kind))
    files, kind = max(choices, key=lambda choice: len(choice[0]))
    if sum(map(is_sound, loose)) > len(files):
        raise MlptoolError(
            f"{folder}: its sound files have no labels; put them in a folder per class, or name them like yes_1.wav"
        )
    if not files:
        raise MlptoolError(
            f"{folder}: holds no data; expected a folder per class, a CSV file per class, "
            "img0.bmp with goals.txt, or MNIST's files"
        )
    used = dict(files)
    notes = left_out([path for path in kinds if path not in used], "of another kind")
    if example := next((path for path in loose if used.get(path, usual_label) not in (path.stem, usual_label)), None):
        notes += (f"The files' names give their classes: {quoted(example.name)} is {quoted(used[example])}.",)
    may_lack_labels = edge_impulse.NO_LABEL not in known if known else edge_impulse.listed_labels(folder)
    if may_lack_labels and any(label != edge_impulse.NO_LABEL for _, label in files):
        notes += left_out([path for path, label in files if label == edge_impulse.NO_LABEL], "without a label")
        files = [(path, label) for path, label in files if label != edge_impulse.NO_LABEL]
    return ClassFiles(files, kind, notes, tracks)


def _kind(path: Path) -> str | None:
    return next((kind for kind, is_kind in _KINDS.items() if is_kind(path)), None)


def _names_give_classes(named: LabelledFiles, kind: str, known: Collection[str], usual_label: str | None) -> bool:
    """Or are they only the numbered files of one class? A table or a sound may be a class, and one picture may not."""
    labels = {label for _, label in named}
    if len(labels) < len(named):
        return True
    differ_in_words = len({re.sub(r"\d", "", label) for label in labels}) > 1
    if not known:
        return kind == "tables" or (kind == "sounds" and differ_in_words and not usual_label)
    fit_the_model = differ_in_words or not labels.isdisjoint(known) if kind == "tables" else labels <= set(known)
    return fit_the_model or not usual_label or len(named) == 1


def _are_marked(sounds: LabelledFiles, tracks: dict[Path, Path]) -> bool:
    return bool(tracks or edge_impulse.listed_spans([path for path, _ in sounds]))


def class_folders(folder: Path) -> dict[str, Path]:
    return {_label(path.name): path for path in entries(folder) if path.is_dir()}


def smallest_table(folder: Path) -> Path | None:
    """Of the text tables in its class folders, which all have the same channels."""
    paths = (path for top in class_folders(folder).values() for path in _files_under(top))
    tables = [path for path in paths if path.suffix.lower() in TEXT_SUFFIXES and path.stat().st_size and is_table(path)]
    return min(tables, key=lambda path: path.stat().st_size, default=None)


def left_out(paths: list[Path], reason: str) -> tuple[str, ...]:
    """A note, if there are any such files."""
    names = [path.name for path in paths]
    return (f"Left out {counted(len(names), 'file')} {reason}: {listed(names, 3)}.",) if names else ()


def first_of_each(paths: list[Path], contents: Iterable[Hashable]) -> tuple[list[int], tuple[str, ...]]:
    """The places of the files whose contents no earlier file has, and a note on the others."""
    first: dict[Hashable, int] = {}
    repeats = [paths[place] for place, content in enumerate(contents) if first.setdefault(content, place) != place]
    return list(first.values()), left_out(repeats, "with the same contents as another")


def folder_name(label: str, labels: Iterable[str]) -> str:
    """A name that every system takes and that reads back as the label, with %XX for what cannot stand in it."""
    twin = any(other != label and other.casefold() == label.casefold() for other in labels)
    special = _RESERVED.fullmatch(label) or _CLUTTER.fullmatch(label)
    unsafe = r"(?s)." if twin or special else r"[^\w -]|^ | $"
    return re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), label)


def _is_clutter(path: Path) -> bool:
    is_phyphox_notes = path.name == "meta" and any((path / name).exists() for name in ("device.csv", "time.csv"))
    is_sidecar = path.name in edge_impulse.LABELS_FILES or path.suffix == RATE_SUFFIX
    return is_phyphox_notes or is_sidecar or _CLUTTER.fullmatch(path.name) is not None


def _holds_files(path: Path) -> bool:
    return path.is_file() or bool(entries(path))


def _with_labels_of_names(folder: Path, paths: list[Path], known: Collection[str]) -> LabelledFiles:
    listed_labels = {
        name: own if isinstance(own, str) else own[0].label for name, own in edge_impulse.listed_labels(folder).items()
    }
    labels = labels_in_names([path.stem for path in paths], known)
    return [(path, listed_labels.get(path.name, label)) for path, label in zip(paths, labels, strict=True)]


def _label(name: str) -> str:
    return unicodedata.normalize("NFC", unquote(name.strip()))  # macOS keeps accents apart from their letters


def _files_under(folder: Path) -> list[Path]:
    found = []
    for path in entries(folder):
        found += [path] if not path.is_dir() else [] if path.is_symlink() else _files_under(path)
    return found


def _goals_in(goals: Path, text: str) -> list[str]:
    labels = []
    for line in text.splitlines():
        if not line.lstrip().startswith(("#", "```")):
            labels += re.findall(r"[^\s,;\"]+", unicodedata.normalize("NFKC", line))
    numbers = [re.fullmatch(r"[-+]?\d+", label) is not None for label in labels]
    odd = labels[numbers.index(False)] if 0 < numbers.count(False) < len(labels) / 2 else ""
    if len(odd) > 1 and labels.count(odd) == 1:  # one that comes again is a class, such as 10+
        raise MlptoolError(f"{goals}: label {numbers.index(False) + 1} is {odd!r}, and the others are whole numbers")
    return labels


def labels_in_names(names: list[str], known: Collection[str] = ()) -> list[str]:
    """The first reading of the names that gives a model's `known` labels, or classes of several files.

    Failing that, each name is a class of its own."""
    stems = list(map(_label, names))
    unnumbered = list(map(_unnumbered, stems))
    first_words = [_SEPARATOR.split(stem)[0] for stem in unnumbered]
    before_dot = [re.split(r"\.(?!\d+$)|(?<!\d)\.", stem)[0] for stem in stems]  # but 0.5 is one number
    after_number = [match[1] if (match := _NUMBER_FIRST.fullmatch(stem)) else stem for stem in stems]
    if known:
        plain = zip(stems, unnumbered, before_dot, after_number, strict=True)
        found = [next((name for name in each if name in known), None) for each in plain]
        # Beside `high`, `high_weight` is another class. Only if no name is plain does the rest name a speaker.
        if not any(found) and unnumbered != stems and any(word in known for word in first_words):
            return first_words
        return [label or _unnumbered(name) for label, name in zip(found, before_dot, strict=True)]
    are_numbered = unnumbered != stems and not _are_sizes(stems, unnumbered)
    readings = [
        before_dot,
        *([first_words] if are_numbered and _are_crossed(first_words, unnumbered) else []),
        *([unnumbered] if are_numbered else []),
        after_number,
    ]
    return next(filter(_are_classes, readings), stems)


def _are_classes(labels: list[str]) -> bool:
    sizes = Counter(labels).values()
    return len(sizes) > 1 and 2 * sum(size > 1 for size in sizes) > len(sizes) and all(labels)


def _are_crossed(labels: list[str], names: list[str]) -> bool:
    """Whether what follows the label comes again with other labels, as the speaker does in 7_anna and 8_anna."""
    rests = Counter(name[len(label) :] for label, name in set(zip(labels, names, strict=True)))
    return len(rests) > 1 and "" not in rests and 2 * sum(count > 1 for count in rests.values()) > len(rests)


def _are_sizes(stems: list[str], labels: list[str]) -> bool:
    """Recordings are counted one by one. If every label has 7, 14 and 21, the numbers are a part of the class."""
    numbers = defaultdict(set)
    for stem, label in zip(stems, labels, strict=True):
        numbers[label].add(tuple(map(int, re.findall(r"\d+", stem[len(label) :]))))
    shared = next(iter(numbers.values()))
    counts_up = any((*n[:k], n[k] + 1, *n[k + 1 :]) in shared for n in shared for k in range(len(n)))
    return all(each == shared for each in numbers.values()) and not counts_up


def _unnumbered(stem: str) -> str:
    return match[1] if (match := _NUMBER_LAST.fullmatch(stem)) else stem
