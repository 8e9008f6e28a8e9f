"""The table of --features, and the front ends that it leaves open for some data."""

from dataclasses import dataclass, replace
from itertools import product

from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.raw import RawStage
from mlptool_trainer.features.stages.spectrum import FRAMES
from mlptool_trainer.learning.front_ends import motion, sound, strokes
from mlptool_trainer.learning.front_ends.kind import Branch, FeatureKind
from mlptool_trainer.learning.settings import AUTO, RAW, TIME_DELAY, Settings

# A new kind is a module beside this one, a row here and a word in settings.FEATURES.
KINDS: dict[str, FeatureKind] = {
    "raw": motion.RAW,
    "statistics": motion.STATISTICS,
    "spectrum": motion.SPECTRUM,
    "mel": sound.MEL,
    "strokes": strokes.STROKES,
}
LONGEST_RAW = 4096  # numbers in a window; a network for more would fit hardly any board
LONGEST_BARE = 2  # readings in a window; so few are their own best summary
OPERATIONS_PER_INPUT = 12  # in the usual network: 32 products, which take less time than a stage's operations


@dataclass(frozen=True, eq=False)
class Candidate:
    names: tuple[str, ...]
    branches: tuple[Branch, ...]  # one for each name

    @property
    def description(self) -> str:
        return ", and ".join(branch.description for branch in self.branches)

    @property
    def shows_level(self) -> bool:
        return any(branch.shows_level for branch in self.branches)

    @property
    def outputs(self) -> int:
        return sum(branch.stage.outputs for branch in self.branches)

    @property
    def cost(self) -> int:
        """The operations that a board spends on one window, with those of the network's first layer."""
        return sum(branch.stage.operations for branch in self.branches) + OPERATIONS_PER_INPUT * self.outputs

    def front_end(self, data: Dataset) -> FrontEnd | None:
        """Raw readings alone need none."""
        if self.names == RAW:
            return None
        stages = tuple(branch.stage for branch in self.branches)
        front_end = FrontEnd.fitted(data.x, data.readings.shape[2], stages, self.names, self.description)
        return replace(front_end, streams=all(KINDS[name].streams for name in self.names))


# Time-delay layers learn their own features, so this only names them. They do see the level.
SLIDING = Candidate(TIME_DELAY, (Branch(RawStage(1), "time-delay layers", shows_level=True),))


def candidates(data: Dataset, settings: Settings) -> list[Candidate]:
    """The usual form of the first kind comes first."""
    wanted = _automatic(data, settings) if settings.features == AUTO else [settings.features]
    if data.sample_format.window == 1 and wanted != [RAW]:
        raise MlptoolError("features need windows: --window N, or in Python an x of samples x readings x channels")
    forms = {name: KINDS[name].forms(data, settings) for name in {name for names in wanted for name in names}}
    found = [Candidate(names, branches) for names in wanted for branches in product(*(forms[name] for name in names))]
    if suitable := [each for each in found if settings.level in (None, each.shows_level)]:
        return suitable
    how_often = "never" if settings.level else "always"
    raise MlptoolError(f"the features {','.join(found[0].names)} {how_often} show the level")


def _automatic(data: Dataset, settings: Settings) -> list[tuple[str, ...]]:
    if made_for := [name for name, kind in KINDS.items() if kind.is_made_for(data)]:
        return [(made_for[0],)]
    with_spectrum: list[tuple[str, ...]] = [("statistics", "spectrum"), ("spectrum",)]
    if settings.frame or settings.bands:
        return with_spectrum
    window = data.sample_format.window
    if window <= LONGEST_BARE:
        return [RAW]
    # Among raw readings, those of a stuck sensor lie near the middle of a class, and could not be rejected.
    may_be_raw = data.x.shape[1] <= LONGEST_RAW and not settings.reject
    return [*with_spectrum * (window >= FRAMES[0]), ("statistics",), *[RAW] * may_be_raw]
