"""Labels in the names of files that lie side by side: lift.3.csv, lift_12.wav, 7_anna_3.wav or 0042-lift.png."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

# A take is one recording of a class, and its number is no part of the label.
_TAKE = re.compile(r"(.+?)(?:(?:[-_ .]+\(?\d[\dT:]*\)?)+|(?<=[^\W\d_]{3})\d+)")  # a number or a date, at the end
_LEADING_TAKE = re.compile(r"(?:\d+[-_ .]+)+(.+)")
_SEPARATOR = re.compile(r"[-_ ]")


def labels_in_names(stems: list[str], known: Collection[str] = ()) -> list[str]:
    """The first reading of the names that gives a model's `known` labels, or classes of several files.

    Failing that, each name is a class of its own."""
    without_takes = list(map(_without_take, stems))
    first_words = [_SEPARATOR.split(stem)[0] for stem in without_takes]
    before_dot = [re.split(r"\.(?!\d+$)|(?<!\d)\.", stem)[0] for stem in stems]  # but 0.5 is one number
    after_takes = [match[1] if (match := _LEADING_TAKE.fullmatch(stem)) else stem for stem in stems]
    if known:
        plain = zip(stems, without_takes, before_dot, after_takes, strict=True)
        found = [next((name for name in names if name in known), None) for names in plain]
        # Beside `high`, `high_weight` is another class. Only if no name is plain does the rest name a speaker.
        if not any(found) and without_takes != stems and any(word in known for word in first_words):
            return first_words
        return [label or _without_take(name) for label, name in zip(found, before_dot, strict=True)]
    has_takes = without_takes != stems and not _are_sizes(stems, without_takes)
    readings = [
        before_dot,
        *([first_words] if has_takes and _are_crossed(first_words, without_takes) else []),
        *([without_takes] if has_takes else []),
        after_takes,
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
    """Takes are counted one by one. If every label has 7, 14 and 21, the numbers are a part of the class."""
    numbers = defaultdict(set)
    for stem, label in zip(stems, labels, strict=True):
        numbers[label].add(tuple(map(int, re.findall(r"\d+", stem[len(label) :]))))
    shared = next(iter(numbers.values()))
    counts_up = any((*n[:k], n[k] + 1, *n[k + 1 :]) in shared for n in shared for k in range(len(n)))
    return all(each == shared for each in numbers.values()) and not counts_up


def _without_take(stem: str) -> str:
    return match[1] if (match := _TAKE.fullmatch(stem)) else stem
