"""The samples on which a command checks or times a model."""

from dataclasses import dataclass
from pathlib import Path

from mlptool.workflows.shared.results import PathName
from mlptool_export.quantize.comparison import made_up_samples
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.data.reading import read_samples, read_test_data
from mlptool_trainer.data.training_data import FROM_LEARNED_RECORDINGS, NOTHING_HELD_OUT
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model


@dataclass(frozen=True)
class Samples:
    x: Array
    y: Array | None  # None if they are made up, or have no labels
    description: str
    notes: tuple[str, ...] = ()
    are_learned: bool = False  # nothing was held out, so they are the training samples

    @property
    def are_new(self) -> bool:
        """Whether a score on them says how the model will do on new recordings."""
        return not self.are_learned and FROM_LEARNED_RECORDINGS not in self.notes


def samples_for(model_path: Path | None, model: Model, data: PathName | None) -> Samples:
    """The named data, else the model's held-out samples, else random inputs."""
    if data is not None:
        try:
            named = read_test_data(Path(data), model)
        except MlptoolError as as_labelled:
            return _unlabelled(Path(data), model, as_labelled)
        return Samples(named.x, named.y, f"{len(named.x):,} samples from {data}", named.notes)
    if kept := model_path and load_held_out(model_path, model):
        are_learned = NOTHING_HELD_OUT in kept.notes
        kind = "training samples" if are_learned else "samples" if kept.notes else "held-out samples"
        kind = "samples from learned recordings" if FROM_LEARNED_RECORDINGS in kept.notes else kind
        return Samples(kept.x, kept.y, f"{len(kept.x):,} {kind}", kept.notes, are_learned)
    x = made_up_samples(model)
    return Samples(x, None, f"{len(x)} random inputs, as no held-out samples came with the model")


def _unlabelled(path: Path, model: Model, as_labelled: MlptoolError) -> Samples:
    """An imported network may never have met labels. For any other, a file without them is a mistake."""
    if model.stop_reason or model.sample_format.roles or not path.is_file():
        raise as_labelled
    try:
        x = read_samples(path, model)
    except MlptoolError:
        raise as_labelled from None
    return Samples(x, None, f"{len(x):,} samples from {path}", (f"No labels were read ({as_labelled}).",))
