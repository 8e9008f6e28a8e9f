"""The rate, the window and the step that suit a set of sounds and a microcontroller."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.segmentation import LONGEST_CLIP
from mlptool_trainer.data.sound.audio_files import AudioFile
from mlptool_trainer.data.sound.clips import event_length

LOW_RATE, HIGH_RATE = 8000, 16000
_ENOUGH_KEPT = 0.9  # of a class's power, at the low rate
_MEASURED_FILES = 8  # of each class

_LONGEST_SOUND = 2  # seconds; what goes on for longer is heard a second at a time
_ROOM = 1.25  # a sound's faint start and end make it this much longer than it measures
_FITTING_SHARE = 0.99  # of the files

_ANSWERS_A_SECOND = 7  # at least; the step is rounded down to a power of two, which every usual hop divides
_STEPS_A_WINDOW = 4  # at least


def usual_rate(classes: Sequence[Sequence[AudioFile]], background: Sequence[AudioFile] = ()) -> int:
    """The low rate, unless there is a background or a class has much of its sound above what that can hold.

    The high one is never above any file's own rate, or a file's missing treble would give its class away."""
    rates = [file.rate for files in (*classes, background) for file in files]
    if min(rates) <= LOW_RATE:
        return min(max(rates), LOW_RATE)
    if background:  # a word is told from other speech by its treble too, which has little of its power
        return HIGH_RATE if min(rates) >= HIGH_RATE else LOW_RATE
    is_enough = all(kept_share(files, LOW_RATE) >= _ENOUGH_KEPT for files in classes)
    return LOW_RATE if is_enough else min(*rates, HIGH_RATE)


def kept_share(files: Sequence[AudioFile], rate: int) -> float:
    """How much of a typical file's power is left at this rate."""
    shares = []
    for file in (files[place] for place in spread(len(files), _MEASURED_FILES)):
        power = file.read(file.rate, LONGEST_CLIP).var() if file.rate > rate else 0
        shares.append(file.read(rate, LONGEST_CLIP).var() / power if power else 1.0)
    return float(np.median(shares))


def usual_window(sounds: Sequence[Array], rate: int) -> int:
    """A second; but no longer than nearly all of the files, and long enough for nearly every clip's sound."""
    needed = [len(readings) if len(readings) <= rate else _needed_by_long_file(readings, rate) for readings in sounds]
    window = int(np.quantile(needed, _FITTING_SHARE, method="higher"))
    step = usual_sound_step(window, rate)
    return min(math.ceil(window / step) * step, max(needed), rate if window <= rate else _LONGEST_SOUND * rate)


def are_words(sounds: Sequence[Array], rate: int) -> bool:
    """Whether most of one class's sounds are events, and not steady."""
    lengths = [event_length(sounds[place], rate) for place in spread(len(sounds), _MEASURED_FILES)]
    return statistics.median_low(lengths) <= _LONGEST_SOUND * rate


def listening_window(words: Sequence[Array], rate: int) -> int:
    """For words amid a background: half a second more than most of them need, so that one may lie anywhere."""
    needed = statistics.median_high(_needed_by_long_file(readings, rate) for readings in words)
    step = usual_sound_step(rate, rate)
    return min(math.ceil((needed + rate / 2) / step), (2 * _LONGEST_SOUND + 1) * rate // 2 // step) * step


def usual_sound_step(window: int, rate: int) -> int:
    longest = max(min(rate // _ANSWERS_A_SECOND, window // _STEPS_A_WINDOW), 1)
    return 1 << (longest.bit_length() - 1)


def _needed_by_long_file(readings: Array, rate: int) -> int:
    length = event_length(readings, rate)
    if length > _LONGEST_SOUND * rate:
        return rate
    return max(min(round(_ROOM * length), len(readings), _LONGEST_SOUND * rate), rate)
