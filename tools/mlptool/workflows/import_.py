"""From another tool's network to a saved model, scored on samples if there are any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mlptool.workflows.read import read_options
from mlptool.workflows.shared.files import check_output
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool.workflows.shared.scoring import OutputError, score
from mlptool_trainer.arrays import Array, numbers
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.held_out import save_held_out
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_samples, read_training_data
from mlptool_trainer.errors import MlptoolError, UsageError
from mlptool_trainer.files import written_together
from mlptool_trainer.importing.data_check import check_against_data
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.files import read_draft
from mlptool_trainer.importing.finishing import Normalize, bare_model
from mlptool_trainer.importing.ranges import InputRange, with_ranges
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.sample_format import SampleFormat, usual_step
from mlptool_trainer.model.task import Classification, Regression

MAYBE_SEEN = "These samples were given to `import`; if the network learned from them, the accuracy flatters it."


@dataclass(frozen=True, kw_only=True)
class ImportResult(Result):
    accuracy: float | None  # None without labelled samples
    errors: list[OutputError]
    task: str
    sizes: tuple[int, ...]
    labels: list[Any] | None
    input_range: tuple[float, float]
    notes: tuple[str, ...]
    model: Path
    imported: Model = python_only()
    scored: Dataset | None = python_only()  # its notes say if the network may have learned from it


def import_file(
    file: PathName,
    output: PathName = DEFAULT_MODEL,
    *,
    data: PathName | None = None,
    input_range: InputRange | None = None,
    whole_inputs: bool = False,
    normalize: Normalize | None = None,
    normalize_outputs: Normalize | None = None,
    labels: Sequence[Any] | None = None,
    accept_score: bool = False,
    reporter: Reporter = SILENT,
    **options: Any,
) -> ImportResult:
    """`mlptool import`. The other options say how `data` is read, and `task` what the outputs mean."""
    reading, model_path, data_path = read_options(options), Path(output), None if data is None else Path(data)
    if data_path is None and _says_how_to_read(reading):
        raise UsageError("the options that say how to read samples need --data")
    if reading.window == 1 and data_path is None and (reading.step or reading.sample_rate):
        raise UsageError("--step and --sample-rate need --window")
    if reading.is_all_normal:
        raise UsageError("--task anomaly is for `train`; import an autoencoder as a regression")
    check_output(model_path, [Path(file), data_path])
    draft = read_draft(Path(file))
    if reading.window > 1 and draft.take_windows(reading.window):
        reporter.say("The network takes a window column by column. Its inputs now come reading by reading.")
    form = _stated_format(draft, reading)
    x, dataset, test = _read(data_path, draft, reading, form) if data_path else (None, None, None)

    task, names = reading.task, None if labels is None else np.array(labels)
    if dataset is not None:
        task, form = Regression.name if dataset.regression else Classification.name, dataset.sample_format
        if names is None and draft.labels is None and not dataset.regression:
            names = _labels_in(dataset, max(draft.width, 2))  # one output stands for two classes
    _check_pair_count(normalize, draft.inputs, form.window, is_table=bool(form.roles))
    bare, scored = bare_model(draft, task, names, normalize, normalize_outputs), None
    bare = replace(bare, model=replace(bare.model, sample_format=form))
    if dataset is not None:
        scored = replace(_in_the_models_terms(test or dataset, bare.model), notes=() if test else (MAYBE_SEEN,))
        unscaled = bare_model(draft, task, names, None, normalize_outputs).model
        if not accept_score and (trouble := check_against_data(bare.model, unscaled, scored)):
            if trouble.is_error:
                raise MlptoolError(f"{trouble.message} (--accept-score imports it as it is)")
            bare = replace(bare, notes=(*bare.notes, f"Check the scaling, since {trouble.message}"))
    imported = with_ranges(bare, draft, x, input_range, whole_inputs)
    model = imported.model
    with written_together():
        model.save(model_path)
        if scored:
            save_held_out(model_path, model, scored)

    for note in dataset.notes if dataset else ():
        reporter.say(note)
    accuracy, errors = score(model, model.predict(scored.x), scored.y) if scored else (None, [])
    return ImportResult(
        accuracy=accuracy,
        errors=errors,
        task=model.task.name,
        sizes=model.sizes,
        labels=model.task.to_json()["labels"],
        input_range=(float(model.input_low.min()), float(model.input_high.max())),
        notes=imported.notes,
        model=model_path,
        imported=model,
        scored=scored,
    )


def _says_how_to_read(options: ReadOptions) -> bool:
    """A window describes the network too, so it needs no samples."""
    return bool(options.given().keys() - {"task", "window", "step", "sample_rate"})


def _stated_format(draft: Draft, options: ReadOptions) -> SampleFormat:
    step = options.step or usual_step(options.window)
    return SampleFormat(draft.image_shape, draft.columns, options.window, step=step, rate=options.sample_rate)


def _check_pair_count(normalize: Normalize | None, inputs: int, window: int, is_table: bool) -> None:
    """Where the columns are known, pairs that merely repeat evenly are a slip."""
    pairs = 1 if normalize is None else numbers(normalize, "normalize").size // 2
    if (is_table or window > 1) and pairs > 1 and pairs not in (inputs // window, inputs):
        raise MlptoolError(f"--normalize has {pairs:,} pairs, but there are {inputs // window:,} columns")


def _read(
    path: Path, draft: Draft, options: ReadOptions, form: SampleFormat
) -> tuple[Array, Dataset | None, Dataset | None]:
    """The samples; and if they have labels, the data set and its own test part."""
    try:
        plain = options.plain or options.window > 1  # the network has no class for the rests between events
        dataset, test = read_training_data(path, replace(options, task=options.task or draft.task, plain=plain))
        if dataset.x.shape[1] != draft.inputs:
            rows, rest = divmod(draft.inputs * options.window, dataset.x.shape[1])
            hint = f"; for windows of readings, add --window {rows}" if dataset.sample_format.roles and not rest else ""
            raise MlptoolError(f"{path} has {dataset.x.shape[1]} features, but the network takes {draft.inputs}{hint}")
    except MlptoolError as as_labelled:
        if _says_how_to_read(options):
            raise
        try:
            return read_samples(path, replace(bare_model(draft).model, sample_format=form)), None, None
        except MlptoolError:
            raise as_labelled from None
    return dataset.x, dataset, test


def _labels_in(dataset: Dataset, classes: int) -> Array | None:
    """Frameworks number their classes in sorted order. Samples of only some classes must carry those numbers."""
    found = np.unique(dataset.y)
    if len(found) == classes:
        return found
    if set(found.tolist()) <= set(range(classes)):
        return None
    raise MlptoolError(f"the network has {classes} classes and the data {len(found)}; name them all with --labels")


def _in_the_models_terms(samples: Dataset, model: Model) -> Dataset:
    if not isinstance(model.task, Classification):
        if (targets := samples.y[0].size) != model.output_count:
            raise MlptoolError(f"the network has {model.output_count} outputs, but the data {targets}; see --label")
        return samples
    y = samples.y.astype(str) if model.task.labels.dtype.kind == "U" else samples.y
    if unknown := set(np.unique(y).tolist()) - set(model.task.labels.tolist()):
        raise MlptoolError(f"the data has the label {min(unknown)!r}, which the network lacks; see --labels")
    return replace(samples, y=y)
