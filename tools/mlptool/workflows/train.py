"""From a user's files to a saved model and an honest score."""

import math
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlptool.workflows.read import READ_OPTIONS, read_options
from mlptool.workflows.shared.doubts import doubts_about
from mlptool.workflows.shared.files import check_output
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool.workflows.shared.scoring import AlarmShares, OutputError, alarm_shares, recall_of, score
from mlptool_trainer.data.damage import Doubt
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.training_data import TrainingData, prepare_training
from mlptool_trainer.errors import MlptoolError, UsageError
from mlptool_trainer.files import written_together
from mlptool_trainer.learning.glitches import without_glitches
from mlptool_trainer.learning.loop import INTERRUPTED
from mlptool_trainer.learning.settings import RAW
from mlptool_trainer.learning.training import chosen_options, train_on
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import Model, load
from mlptool_trainer.model.task import Anomaly

if TYPE_CHECKING:
    from mlptool.fit.budget import Budget
    from mlptool.fit.search import Fitted
    from mlptool.workflows.shared.events import EventScore

HELD_OUT_SHARE = 0.2
FIT_SECONDS = 120
OTHER_THRESHOLDS = -2, -1, 1, 2  # that are shown beside the chosen one


@dataclass(frozen=True, kw_only=True)
class TrainResult(Result):
    accuracy: float | None  # R squared for regression; None if no honest score is possible
    errors: list[OutputError]
    false_alarms: float | None  # the share that the threshold was set for, if the model has one
    alarms: AlarmShares | None  # among the held-out samples
    recall: dict[str, float]  # of each label among them
    doubtful: list[Doubt]  # training files, or places in them, that are damaged or probably mislabelled
    events: list["EventScore"]  # of their recordings as a stream: at the chosen threshold, and then at a few others
    samples: int
    train_samples: int
    held_out_samples: int
    from_learned_recordings: int  # those of them that are only stretches of recordings that it has learned from
    inputs: int
    recordings: int
    task: str
    labels: list[Any] | None
    features: tuple[str, ...]  # as --features takes them
    sizes: tuple[int, ...]
    format: str
    epochs: int
    stop_reason: str
    seconds: float
    model: Path
    trained: Model = python_only()


@dataclass(frozen=True, kw_only=True)
class FitResult(TrainResult):
    """For the budget's board, with the test firmware. The time is an estimate, and without a compiler the sizes too."""

    parameter_bytes: int
    flash: int
    ram: int
    is_built: bool  # whether those two come from an image
    milliseconds: float
    busy_share: float | None
    trade_offs: list[dict[str, Any]]
    search: "Fitted" = python_only()
    budget: "Budget" = python_only()


def train_file(
    data: PathName | None = None,
    output: PathName | None = None,
    *,
    test: PathName | None = None,
    held_out: float = HELD_OUT_SHARE,
    preset: str | None = None,
    resume: PathName | None = None,
    fit: str | None = None,
    fit_time: float | None = None,
    false_events: float | None = None,
    reporter: Reporter = SILENT,
    **options: Any,
) -> TrainResult:
    """`mlptool train`. The other options are those for reading data and for training, such as `hidden=(64, 32)`.

    The model goes to `output`, or else back to the file that is resumed, or else to model.npz."""
    if fit is not None and resume:
        raise UsageError("--fit chooses a new network, so it cannot go with --resume")
    if fit is None and fit_time:
        raise UsageError("--fit-time needs --fit")
    if false_events is not None and not 0 < false_events < math.inf:
        raise MlptoolError(f"false_events must be above 0, not {false_events!r}")
    if not 0 <= held_out < 1:
        raise MlptoolError(f"held_out must be at least 0 and below 1, not {held_out!r}")
    data_path, test_path = (None if path is None else Path(path) for path in (data, test))
    model_path = Path(output or resume or DEFAULT_MODEL)
    reading = read_options({name: options.pop(name) for name in READ_OPTIONS if name in options})
    earlier = load(resume) if resume else None
    settings = chosen_options(options, preset, earlier)
    if "strokes" in settings.get("features", ()):
        reading = replace(reading, strokes=True)
    reading = replace(reading, rejecting=settings.get("reject", False))
    if fit is not None and reading.allows_other_labels:
        raise UsageError("--fit sizes a network alone, so it cannot go with --reject or --task anomaly; use `bench`")
    check_output(model_path, [data_path, test_path, *reading.add])
    resumed = (Path(resume), earlier) if resume and earlier else None
    prepared = prepare_training(data_path, reading, test_path, held_out, resumed)
    for note in prepared.notes:
        reporter.say(note)

    began = time.perf_counter()
    facts: dict[str, Any] = {}
    if fit is None:
        with reporter.progress("Training") as update:
            model = train_on(prepared.learning, settings, earlier, update, task=reading.task, say=reporter.say)
        y, task = prepared.learning.y, model.task
        facts["train_samples"] = int(sum(task.expected(y) == task.first_label)) if isinstance(task, Anomaly) else len(y)
    else:
        model, facts = _fit(prepared.learning, fit, fit_time or FIT_SECONDS, settings, reading.size is None, reporter)
        if shape := model.sample_format.image_shape:
            prepared = prepared.at_shape(shape)
    model, events = _listening(model, prepared, false_events)
    seconds = time.perf_counter() - began
    if model.stop_reason == INTERRUPTED and model_path.exists():  # the earlier model may well be the better one
        model_path = model_path.with_name(model_path.name.removesuffix(".npz") + ".interrupted.npz")
    doubts = doubts_about(prepared, model)
    with written_together():
        model.save(model_path)
        prepared.save_beside(model_path, model, doubts)

    scoring = prepared.scoring
    accuracy, errors, alarms = None, list[OutputError](), None
    recall: dict[str, float] = {}
    if scoring:
        answers = model.predict(scoring.x)
        (accuracy, errors), alarms = score(model, answers, scoring.y), alarm_shares(model.task, answers, scoring.y)
        recall = recall_of(model.task, answers, scoring.y)
    return (TrainResult if fit is None else FitResult)(
        accuracy=accuracy,
        recall=recall,
        doubtful=list(doubts),
        events=events,
        errors=errors,
        false_alarms=model.clusters.false_alarms if model.clusters else None,
        alarms=alarms,
        samples=prepared.samples,
        held_out_samples=len(scoring.x) if scoring else 0,
        from_learned_recordings=prepared.from_learned_recordings,
        inputs=model.sample_length,
        recordings=prepared.recordings,
        task=model.task.name,
        labels=model.task.to_json()["labels"],
        features=model.front_end.names if model.front_end else RAW,
        sizes=model.sizes,
        format=model.number_format,
        epochs=len(model.history.get("training error", ())),
        stop_reason=model.stop_reason,
        seconds=round(seconds, 3),
        model=model_path,
        trained=model,
        **facts,
    )


def _listening(model: Model, data: TrainingData, false_events: float | None) -> tuple[Model, list["EventScore"]]:
    """The model with its threshold for events; and how it does on the held-out recordings."""
    rule, form = model.event_rule, model.sample_format
    if false_events and not (rule and rule.background and form.rate and model.layers):
        raise MlptoolError("--false-events needs sound, or a log with a known rate, that has a background class")
    if not (rule and data.scoring and (recordings := data.scoring.whole_recordings())):
        return model, []
    # These bring in the exporter, which plain training starts faster without.
    from mlptool.workflows.shared.events import USUAL_FALSE_EVENTS, Listening, can_listen
    from mlptool_export.quantize.quantizer import quantize

    if not can_listen(fixed := quantize(model), recordings):
        return model, []
    listening = Listening(fixed, recordings)
    if not (model.layers and rule.background):
        return model, [listening.score()]
    wanted = false_events or (USUAL_FALSE_EVENTS if form.is_sound else None)
    threshold = listening.threshold_for(wanted) if wanted else rule.threshold
    others = [threshold + change for change in OTHER_THRESHOLDS if threshold + change >= 0]
    return replace(model, events=replace(rule, threshold=threshold)), [*map(listening.score, [threshold, *others])]


def _fit(
    data: Dataset, wanted: str, seconds: float, settings: dict[str, Any], resize: bool, reporter: Reporter
) -> tuple[Model, dict[str, Any]]:
    """The model, and the fields of a FitResult that the search decides."""
    # These bring in the exporter and the boards, which plain training starts faster without.
    from mlptool.fit.budget import Budget
    from mlptool.fit.search import fit

    budget = Budget.parse(wanted)
    reporter.say(f"Searching for at most {seconds:g} s.")
    with reporter.progress("Fitting") as update:
        search = fit(without_glitches(data, reporter.say), budget, seconds, settings, resize, update)
    trade_offs = [
        {
            "features": trial.design.features.names,
            "sizes": trial.model.sizes,
            "format": trial.design.number_format,
            "epochs": trial.epochs,
            "validation_accuracy": trial.accuracy,
            "chosen": trial is search.chosen,
            **asdict(trial.cost),
        }
        for trial in search.trade_offs
    ]
    facts = {"train_samples": search.train_samples, "trade_offs": trade_offs, "search": search, "budget": budget}
    return search.model, facts | asdict(search.cost)
