"""The features `mel`, in two forms: slices for words and other events, and an average for steady sounds."""

import math
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.sound.clips import event_length
from mlptool_trainer.data.sound.sampling import LOW_RATE
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import FramedStage, frame_count, usual_hop
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.features.stages.average import MOST_FRAMES, AverageStage
from mlptool_trainer.features.stages.slices import MOST_INPUTS, SlicesStage
from mlptool_trainer.features.stages.spectrum import FRAMES, SpectrumStage
from mlptool_trainer.learning.front_ends.kind import Branch, FeatureKind
from mlptool_trainer.learning.front_ends.motion import checked_frame
from mlptool_trainer.learning.front_ends.sound_variations import SLIGHT_LEVEL, SoundVariations, Variety
from mlptool_trainer.learning.settings import Settings

FRAME_SECONDS = 0.032  # speech changes little in this time
EVENT_BANDS, STEADY_BANDS = 16, 32
SLICES = 8
MOST_KEPT_RESULTS = 1280  # of all frames; a stream holds them in RAM, so beyond this the frames do not overlap
LONGEST_EVENT = 0.8  # of the window
MEASURED_SAMPLES = 50

EVENT_VARIETY = Variety(level=20, colour=3, pitch=0.035, noisy_share=0.8, signal_to_noise=(3, 40))
LEVEL_VARIETY = replace(EVENT_VARIETY, level=SLIGHT_LEVEL, colour=1)  # for events that differ in their level
# A machine stays near its microphone, and its faults often show in faint bands, which loud noise would cover.
STEADY_VARIETY = Variety(level=20, colour=1, pitch=0.005, noisy_share=0.5, signal_to_noise=(30, 60))
WANTED_ROWS = 30_000  # with the copies
COPIES = 4, 100  # of each sample: the fewest and the most


def has_short_sounds(data: Dataset) -> bool:
    return data.sample_format.is_sound and not _are_steady(data)


def _forms(data: Dataset, settings: Settings) -> list[Branch]:
    sliced, averaged = _sliced(data, settings, keeps_level=False), _averaged(data, settings)
    return [averaged, sliced] if _are_steady(data) else [sliced, _sliced(data, settings, keeps_level=True), averaged]


def _are_steady(data: Dataset) -> bool:
    """Each class has a vote, since a long recording of background outnumbers any word's clips."""
    classes = data.class_numbers()
    votes = [_is_steady(data, np.flatnonzero(classes == each)) for each in np.unique(classes)]
    return 2 * sum(votes) > len(votes)


def _sliced(data: Dataset, settings: Settings, keeps_level: bool) -> Branch:
    spectrum, hop, frames = _framing(data, settings, EVENT_BANDS)
    pooling = SlicesStage.over(frames, spectrum.outputs, min(SLICES, frames), keeps_level)
    stage = FramedStage(spectrum, pooling, data.sample_format.window, spectrum.channels, hop)
    return Branch(
        stage, f"{_described(spectrum)}, in {pooling.slices} slices of the sound" + " with its level" * keeps_level
    )


def _averaged(data: Dataset, settings: Settings) -> Branch:
    spectrum, hop, frames = _framing(data, settings, STEADY_BANDS)
    pooling = AverageStage.over(frames, spectrum.outputs)
    stage = FramedStage(spectrum, pooling, data.sample_format.window, spectrum.channels, hop)
    return Branch(stage, f"{_described(spectrum)}, averaged over the window")


def _described(spectrum: SpectrumStage) -> str:
    return f"{spectrum.bands} mel bands of a {spectrum.frame}-point spectrum"


def _framing(data: Dataset, settings: Settings, usual_bands: int) -> tuple[SpectrumStage, int, int]:
    """The spectrum of one frame, the hop, and the number of frames."""
    (_, window, channels), step, rate = data.readings.shape, data.sample_format.step, _rate(data)
    fitting = [frame for frame in FRAMES if frame <= window // 2] or [FRAMES[0]]
    usual = min(fitting, key=lambda frame: abs(math.log(frame / (FRAME_SECONDS * rate))))
    frame = checked_frame(settings.frame or usual, window, settings.bands)
    spectrum = SpectrumStage.of(frame, channels, settings.bands or min(usual_bands, frame // 4), "mel", rate)
    hop = usual_hop(window, frame, step)
    if frame_count(window, frame, hop) * spectrum.outputs > MOST_KEPT_RESULTS and step % (2 * hop) == 0:
        hop *= 2
    frames = frame_count(window, frame, hop)
    if frames > MOST_FRAMES or frames * spectrum.outputs > MOST_INPUTS:
        raise MlptoolError(
            f"the window has {frames:,} frames of {spectrum.outputs:,} bands, and the limits are {MOST_FRAMES:,} "
            f"frames and {MOST_INPUTS:,} bands in all; give a longer --frame, fewer --bands or a shorter --window"
        )
    return spectrum, hop, frames


def _rate(data: Dataset) -> int:
    return math.ceil(data.sample_format.rate or LOW_RATE)


def _is_steady(data: Dataset, rows: Array) -> bool:
    """Whether no event stands out in most of these samples."""
    samples = data.readings[rows[spread(len(rows), MEASURED_SAMPLES)], :, 0]
    events = sum(event_length(sample, _rate(data)) < LONGEST_EVENT * len(sample) for sample in samples)
    return 2 * events < len(samples)


def _variety(pooling: Stage) -> Variety:
    if not isinstance(pooling, SlicesStage):
        return STEADY_VARIETY
    return LEVEL_VARIETY if pooling.keeps_level else EVENT_VARIETY


def _versions(stage: Stage, inputs: Array, random: np.random.Generator) -> list[Array]:
    assert isinstance(stage, FramedStage)
    vary = SoundVariations(stage, _variety(stage.pooling), random)
    copies = int(np.clip(WANTED_ROWS // len(inputs), *COPIES))
    versions = np.empty((1 + copies, len(inputs), stage.outputs), np.int16)
    for block in row_blocks(len(inputs), stage.pooling.inputs):
        part = inputs[block]
        results = np.vstack([stage.run_frames(part[rows]) for rows in row_blocks(*part.shape)])
        for number, version in enumerate(versions):
            version[block] = stage.pooling.run(vary(results) if number else results)
    return list(versions)


MEL = FeatureKind(_forms, is_made_for=lambda data: data.sample_format.is_sound, versions=_versions)
