"""From samples to a trained model."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import replace
from os import PathLike
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.data.arrays.in_memory import as_dataset, as_drawings, as_sound
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.options import TASKS
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.anomaly import train_anomaly
from mlptool_trainer.learning.defaults import FEWEST_EPOCHS
from mlptool_trainer.learning.front_ends.attaching import Featured
from mlptool_trainer.learning.front_ends.candidates import SLIDING
from mlptool_trainer.learning.front_ends.choice import choose_front_end
from mlptool_trainer.learning.glitches import without_glitches
from mlptool_trainer.learning.loop import ALL_DONE, INTERRUPTED, Progress, Watcher
from mlptool_trainer.learning.novelty import with_rejection
from mlptool_trainer.learning.settings import AUTO, RAW, TIME_DELAY, Settings, choose
from mlptool_trainer.learning.single_run import train_once
from mlptool_trainer.learning.time_delay.sound import too_long_words
from mlptool_trainer.learning.time_delay.training import pooled_table, recipe_for, train_time_delay
from mlptool_trainer.learning.tuning import open_to_tuning, tune
from mlptool_trainer.model.events import EventRule, background_outputs
from mlptool_trainer.model.float_model import Model, load
from mlptool_trainer.model.task import Anomaly, Classification, Regression, Rejecting

# A resumed model has these already, and the others belong to one run only.
FIXED_BY_MODEL = (
    *("hidden", "activation", "output_activation", "alpha", "beta", "bias"),
    *("init", "scaling", "shared_scale", "features", "frame", "bands", "level"),
)
ONE_RUN = ("epochs", "distill")
IN_A_HURRY = {"epochs": FEWEST_EPOCHS, "distill": ()}  # after Ctrl-C in the trials, so that there is a model to keep
GESTURE_LEAD = 1.5  # the best answer is 82 to 18 against the next
CHOOSING_SHARE = 0.5  # of the time, roughly, where features are chosen
TUNING_SHARE = 0.7  # of the time, roughly


Trained = tuple[Model, Callable[[], Dataset]]  # and what gives the inputs that its network learned from


def train(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    task: str | None = None,
    regression: bool | None = None,
    sample_rate: int | None = None,
    preset: str | None = None,
    resume: Model | str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Trains on all of `x` (raw features, or images as samples x rows x columns) and `y` (labels or values).

    `x` is windows of a signal, as samples x readings x channels, if it has over twice as many readings as channels
    and is not of bytes, or if `features` are given, such as "auto" or "spectrum".
    For sound, samples x readings will do, and `sample_rate` gives the readings per second.
    For "strokes", it is samples x points x 2, or a list of drawings of any lengths.

    With `task="anomaly"`, it learns that all of `x` is normal, and needs no `y`.

    The options are those of `mlptool train`, such as `hidden=(64, 32)`, `activation="tanh"`, `epochs=50` and
    `seed=1`. Ctrl-C ends training early and returns the model so far.
    """
    if task is not None and task not in TASKS:
        raise MlptoolError(f"task must be one of {', '.join(TASKS)}, not {task!r}")
    if y is None and task != Anomaly.name:
        raise MlptoolError("train needs labels or values y; to learn that all of x is normal, pass task='anomaly'")
    y = [Anomaly.first_label] * len(cast(Sized, x)) if y is None else y
    regression = regression if task is None else task == Regression.name
    earlier = resume if resume is None or isinstance(resume, Model) else load(resume)
    if earlier is not None and regression is None:
        regression = isinstance(earlier.task, Regression)
    chosen = chosen_options(options, preset, earlier)
    if "strokes" in Settings(**chosen).features:
        data = as_drawings(x, y, regression)
    elif earlier is None and (sample_rate is not None or "mel" in Settings(**chosen).features):
        data = as_sound(x, y, regression, sample_rate)
    else:
        windows = earlier.sample_format.window > 1 if earlier else options.get("features") is not None or None
        data = as_dataset(x, y, regression, windows)
    if data.sample_format.window > 1 and not data.regression:
        labels = np.unique(data.y)
        background = tuple(str(labels[output]) for output in background_outputs(labels))
        data = replace(data, sample_format=replace(data.sample_format, background=background))
    if earlier is not None and earlier.front_end and data.x.shape[1] == earlier.sample_length:
        data = replace(data, sample_format=earlier.sample_format)
    return train_on(data, chosen, earlier, progress, task=task)


def chosen_options(options: Mapping[str, Any], preset: str | None, resume: Model | None) -> dict[str, Any]:
    """The checked options of this run. A resumed model goes on with its own, unless others are given."""
    if resume is None:
        return choose(options, preset)
    if isinstance(resume.task, Anomaly):
        raise MlptoolError("an anomaly model cannot be resumed; train it afresh, with more data through --add")
    earlier = {name: value for name, value in resume.settings.items() if name not in ONE_RUN}
    earlier["features"] = resume.front_end.names if resume.front_end else RAW
    chosen = choose(options, preset, earlier)
    if chosen["features"] == AUTO:
        chosen["features"] = earlier["features"]
    # A temperature suits the kind of run that cross-validation chose it for. Any other run finds its own.
    same_kind = all(chosen.get(name) == earlier.get(name) for name in ("smoothing", "loss"))
    if options.get("temperature") is None and not (same_kind and Settings(**chosen).method == "adam"):
        chosen.pop("temperature", None)
    hidden = tuple(earlier.get("hidden", ())) if resume.time_delay else resume.hidden
    before, after = replace(Settings(**choose({}, None, earlier)), hidden=hidden), Settings(**chosen)
    for name in FIXED_BY_MODEL:
        if name in chosen and getattr(before, name) != getattr(after, name):
            raise MlptoolError(f"{name} cannot change when training resumes; it comes from the model")
    return chosen


def train_on(
    data: Dataset,
    options: Mapping[str, Any],
    resume: Model | None = None,
    progress: Progress | None = None,
    stop: Callable[[], bool] | None = None,
    task: str | None = None,
    say: Callable[[str], None] = Watcher.say,
) -> Model:
    """`options` come from `chosen_options`. `stop` is asked after each epoch, and ends training by saying True."""
    if task == Anomaly.name:
        if resume:
            raise MlptoolError("the task cannot change when training resumes; it comes from the model")
        return train_anomaly(data, options, say)
    watcher, settings = Watcher(progress, stop, say), Settings(**options)
    if settings.reject and data.regression:
        raise MlptoolError("reject is for a model of classes")
    if not settings.reject and "false_alarms" in options and not resume:
        raise MlptoolError("false_alarms has a meaning only with reject, or for the task anomaly")
    if settings.normal:
        raise MlptoolError("normal has a meaning only for the task anomaly")
    data = without_glitches(data, say)
    model, table = _resumed(data, options, resume, watcher) if resume else _new(data, options, watcher)
    for line in too_long_words(model, data):
        say(line)
    return with_event_rule(with_rejection(model, table(), settings, say) if settings.reject else model)


def with_event_rule(model: Model) -> Model:
    """The usual rule, for the data's own background."""
    if not (model.event_rule and isinstance(model.task, Classification)):
        return model
    quiet = {*model.sample_format.background, *([Rejecting.last_label] if model.clusters else [])}
    background = tuple(output for output, name in enumerate(model.output_names) if name in quiet)
    rule = EventRule.usual(model.task, model.sample_format, background)
    if model.time_delay and background and not model.sample_format.is_sound:  # its answers come close together
        rule = replace(rule, threshold=GESTURE_LEAD, settle=max(rule.settle, rule.rest))
    return replace(model, events=rule)


def _resumed(data: Dataset, options: Mapping[str, Any], earlier: Model, watcher: Watcher) -> Trained:
    if earlier.time_delay:
        return _time_delay(data, options, watcher, earlier)
    featured = Featured.resumed(data, earlier.front_end, Settings(**options))
    network = train_network(featured.table, featured.options(options), earlier.network, watcher)
    return featured.model_with(network), lambda: featured.table


def _new(data: Dataset, options: Mapping[str, Any], watcher: Watcher) -> Trained:
    choice = choose_front_end(data, options, watcher.part(0, CHOOSING_SHARE))
    options = {**options, **({"turn": choice.turn} if choice.turn else {})}
    watcher = watcher.part(CHOOSING_SHARE if choice.account else 0, 1)
    if choice.candidate is SLIDING:
        hurry = {"epochs": 1} if choice.interrupted else {}
        model, table = _time_delay(data, {**options, **hurry, "features": TIME_DELAY}, watcher)
    else:
        options |= IN_A_HURRY if choice.interrupted else {}
        featured = Featured.new(data, choice.candidate.front_end(data), Settings(**options))
        model = featured.model_with(train_network(featured.table, featured.options(options), None, watcher))
        table = lambda: featured.table  # noqa: E731
    stop_reason = INTERRUPTED if choice.interrupted else model.stop_reason
    return replace(model, feature_choice=choice.account, stop_reason=stop_reason), table


def _time_delay(data: Dataset, options: Mapping[str, Any], watcher: Watcher, resume: Model | None = None) -> Trained:
    recipe = recipe_for(data, options, resume)
    model = train_time_delay(data, recipe, options, watcher, resume)
    return model, lambda: pooled_table(model, data, recipe)


def train_network(data: Dataset, options: Mapping[str, Any], resume: Model | None, watcher: Watcher) -> Model:
    """A model without a front end, with whatever settings are left open chosen for it."""
    tuned, stop_reason = dict[str, Any](), ""
    # A resumed model has seen its samples, so they cannot judge it. It keeps what was chosen for it before.
    if resume is None and open_to_tuning(options):
        try:
            tuned = tune(data, options, watcher.part(0, TUNING_SHARE))
            stop_reason = f"cross-validation chose {_as_flags(tuned)}" if tuned else ""
        except KeyboardInterrupt:
            options, stop_reason = {**options, **IN_A_HURRY}, INTERRUPTED
        watcher = watcher.part(TUNING_SHARE, 1)
    model = train_once(data, {**tuned, **options}, watcher, resume)
    if stop_reason and model.stop_reason == ALL_DONE:
        model = replace(model, stop_reason=stop_reason)
    return model.measured_on(data.x)


def _as_flags(options: Mapping[str, Any]) -> str:
    flags = ((name.replace("_", "-"), value) for name, value in options.items())
    return " ".join(f"--no-{name}" if value is False else f"--{name} {value}" for name, value in flags)
