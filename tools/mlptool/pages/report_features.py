"""What each stretch of a model's features is, in words."""

from typing import NamedTuple

from mlptool_trainer.features.composition import FramedStage, SlidingStage
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.features.stages.slices import SlicesStage
from mlptool_trainer.features.stages.spectrum import SpectrumStage
from mlptool_trainer.features.stages.statistics import PARTNERS, StatisticsStage
from mlptool_trainer.features.stages.strokes import StrokesStage
from mlptool_trainer.wording import listed

MOST_CHANNELS = 9  # that each get groups of their own


class FeatureGroup(NamedTuple):
    name: str
    features: int


def feature_groups(branch: Stage, channels: list[str], rate: float | None) -> list[FeatureGroup]:
    """In the order of the branch's outputs."""
    if isinstance(branch, StrokesStage):
        places = FeatureGroup(f"x and y of {branch.places} places along the pen's path", 2 * branch.places)
        return [places, FeatureGroup("the direction from each place to the next", branch.outputs - places.features)]
    groups, frames = [], ""
    if isinstance(branch, StatisticsStage):
        groups = [_statistics(branch, channels, channel) for channel in range(len(channels))]
    elif isinstance(branch, FramedStage | SlidingStage):
        if isinstance(spectrum := branch.per_frame, SpectrumStage):
            groups = [FeatureGroup(f"{name}: {_bands(spectrum, rate)}", spectrum.bands) for name in channels]
        if isinstance(branch, SlidingStage):
            frames = f"{branch.frames} frames"
        elif isinstance(branch.pooling, SlicesStage):
            frames = f"{branch.pooling.slices} slices of the sound"
    if groups and not frames and len(channels) <= MOST_CHANNELS:
        return groups
    order = f"{listed(channels, MOST_CHANNELS)}: {groups[0].name.rpartition(': ')[2] if groups else 'the readings'}"
    return [FeatureGroup(f"{order}, in each of {frames}, oldest first" if frames else order, branch.outputs)]


def _statistics(stage: StatisticsStage, channels: list[str], channel: int) -> FeatureGroup:
    names = ["mean", "minimum", "maximum"][: stage.levels]
    names += ["peak", "trough", "deviation", "jerk", "crossings", "rises"]
    names += [f"agreement with {other}" for other in channels[max(channel - PARTNERS, 0) : channel]]
    outline = f", and its outline in {stage.slices} slices" if stage.slices else ""
    return FeatureGroup(f"{channels[channel]}: {', '.join(names)}{outline}", len(names) + stage.slices)


def _bands(spectrum: SpectrumStage, rate: float | None) -> str:
    low, high = (int(edge) * (rate or 1) / spectrum.frame for edge in (spectrum.edges[0], spectrum.edges[-1] - 1))
    return f"{spectrum.bands} bands from {low:,.4g} to {high:,.6g} {'Hz' if rate else 'cycles a reading'}"
