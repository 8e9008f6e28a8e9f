"""Choosing image size or features, layers and format for a budget, by successive halving.

Every design trains briefly. The better ones go on to a round with more epochs, and so on; the winner then trains on
all samples for the time that is left.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlptool.fit.budget import Budget, Demands
from mlptool.fit.designs import NARROWINGS, Design, Designer, inputs_for
from mlptool.fit.time_delay import fit_time_delay
from mlptool.fit.trials import Clock, Timer, TrialRunner
from mlptool.fit.trials import Trial as Trial
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.defaults import by_samples, usual_epochs
from mlptool_trainer.learning.front_ends.candidates import SLIDING
from mlptool_trainer.learning.front_ends.choice import choose_front_end
from mlptool_trainer.learning.loop import INTERRUPTED, Progress, Watcher
from mlptool_trainer.learning.selection import select
from mlptool_trainer.learning.settings import DISTORTIONS, Settings
from mlptool_trainer.learning.training import with_event_rule
from mlptool_trainer.learning.tuning import open_to_tuning, tune
from mlptool_trainer.model.float_model import Model

# Shares of the time at which each stage should be over. The rest is for a machine that slows down.
FEATURES_END, TUNING_END, ROUNDS_END, FINAL_END = 0.2, 0.25, 0.55, 0.92
OVERRUN = 0.1  # of the time: a round that is this late starts no more trials
CULL = 3  # one design in this many goes on to the next round
FINALISTS = 4  # the last round has at most this many
# For few images and for plenty. Distorted images are never used up, so a small network gains from very long runs.
DISTORTED_EPOCHS = 1, 30  # times the usual ones
DRAWINGS_BATCH = 128, 256


@dataclass(frozen=True)
class Fitted:
    model: Model
    cost: Demands
    trade_offs: tuple[Trial, ...]  # by size: those that no smaller one beat, each format's best, and the finalists
    chosen: Trial
    train_samples: int
    validation_samples: int


def fit(
    data: Dataset,
    budget: Budget,
    seconds: float,
    options: Mapping[str, Any],
    resize: bool = True,
    progress: Progress | None = None,
    clock: Clock = time.monotonic,
) -> Fitted:
    """Chooses on a part of `data`, then trains the choice on all of it. `options` come from `chosen_options`."""
    if options.get("method", "adam") != "adam" or options.get("distill"):
        raise MlptoolError("--fit plans its time for the method adam without a teacher; leave out the other options")
    runner = TrialRunner(data, options, budget, Timer(seconds, clock), progress)
    watcher = Watcher(progress, lambda: runner.timer.share() > FEATURES_END).part(0, FEATURES_END)
    choice = choose_front_end(data, options, watcher)
    if choice.interrupted:
        raise KeyboardInterrupt  # there is no model so far
    options = {**options, **({"turn": choice.turn} if choice.turn else {})}
    if choice.candidate is SLIDING and (found := fit_time_delay(data, options, runner)):
        trial, model = found
        samples = len(runner.rest) if model.layers is trial.model.layers else len(data.x)
        if budget.allows(cost := budget.cost(model := with_event_rule(model), build=True)):
            return Fitted(model, cost, (trial,), trial, samples, int(runner.validation.sum()))
    if not (ranked := [each for each in (choice.candidate, *choice.others) if each is not SLIDING]):
        raise MlptoolError(f"no time-delay layers fit {budget}; leave out --features, or allow more")
    runner.inputs = inputs_for(data, options)
    designs = Designer(data, budget, options, resize).designs(ranked)
    options = _training_options(runner, designs[len(designs) // 2], options)
    search = _Search(runner, options, len(data.x))
    rounds = search.rounds(designs)
    if not rounds:
        if runner.stop_reason == INTERRUPTED:
            raise KeyboardInterrupt  # there is no model so far
        raise MlptoolError(f"no trial ended within the budget in {seconds:g} s; allow more with --fit-time")

    chosen = smallest_good(rounds[-1])
    final = search.final(chosen)
    # The search goes by estimates. Should an image be too large after all, the next best trial stands in.
    others = sorted(
        (each for trials in rounds for each in trials if each is not chosen), key=lambda each: -each.accuracy
    )
    for kept in filter(None, (final, chosen, *others)):
        if budget.allows(cost := budget.cost(with_event_rule(kept.model), build=True)):
            break
    else:
        raise MlptoolError(f"no trial fits {budget} once it is built; ask for less with --hidden or --format")
    chosen, samples = (chosen, len(data.x)) if kept is final else (kept, len(runner.rest))
    account = choice.account
    if chosen.design.features is not choice.candidate:
        account = f"They suit the budget better than {choice.candidate.description}."
    model = replace(kept.model, stop_reason=runner.stop_reason or kept.model.stop_reason, feature_choice=account)
    return Fitted(with_event_rule(model), cost, _trade_offs(rounds, chosen), chosen, samples, search.validation_samples)


def smallest_good(trials: Sequence[Trial]) -> Trial:
    """Of those than which none is really better: the best features, and then the fewest bytes."""
    return select({each: each.score for each in trials}, lambda each: (each.design.rank, each.cost.parameter_bytes))


def _training_options(runner: TrialRunner, typical: Design, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of every run; `epochs` is the most that any gets. Tuning them once serves all designs."""
    inputs = runner.inputs(typical)
    samples, options = len(inputs.table.x), dict(given)
    if inputs.table.sample_format.ink:
        options = {"augment": "elastic", "batch_size": round(by_samples(samples, *DRAWINGS_BATCH)), **given}
    if open_to_tuning(options):
        watcher = Watcher(runner.progress, lambda: runner.timer.share() > TUNING_END).part(0, TUNING_END)
        try:
            options |= tune(inputs.table_of(runner.rest), inputs.options(options | typical.options()), watcher)
        except KeyboardInterrupt:
            runner.stop_reason = INTERRUPTED
    settings = Settings(**options)
    epochs = settings.epochs or usual_epochs(settings, samples)
    if settings.augment in DISTORTIONS and "epochs" not in given:
        epochs = round(epochs * by_samples(samples, *DISTORTED_EPOCHS))
    return options | {"epochs": epochs}


class _Search:
    def __init__(self, runner: TrialRunner, options: Mapping[str, Any], samples: int) -> None:
        self.runner, self.options, self.samples = runner, options, samples
        self.validation_samples = int(runner.validation.sum())

    def rounds(self, designs: list[Design]) -> list[list[Trial]]:
        """The trials of each round that ended in time. The rounds share the time equally."""
        rounds: list[list[Trial]] = []
        count = 1 + max(math.ceil(math.log(len(designs) / FINALISTS, CULL)), 1)
        for left in range(count, 0, -1):
            now = self.runner.timer.share()
            end = now + (ROUNDS_END - now) / left
            narrowing = not rounds and "hidden" not in self.options  # the widest that fits may be more than is needed
            own_share = len(designs) / (len(designs) + narrowing * len(NARROWINGS))
            epochs = self._epochs(designs, len(self.runner.rest), now + (end - now) * own_share)
            if rounds and epochs <= rounds[-1][0].epochs:
                break  # another round would tell nothing new
            trials = self._trials(designs, epochs, end)
            if not trials:
                break
            if narrowing:
                narrower = dict.fromkeys(smallest_good(trials).design.narrower())
                trials += self._trials([design for design in narrower if design not in designs], epochs, end)
            rounds.append(trials)
            designs = self._survivors(trials)
        return rounds

    def final(self, chosen: Trial) -> Trial | None:
        """The chosen design trained on all samples, unless its trial is the better model."""
        epochs = self._epochs([chosen.design], self.samples, FINAL_END)
        if self.runner.stop_reason or epochs < chosen.epochs:
            return None
        final = self.runner.run(chosen.design, self.options, epochs, on_all=True)
        # It has seen the validation samples, so doing worse on them means that the run went wrong.
        return (
            final if self.runner.budget.allows(final.cost) and not chosen.score.is_really_better(final.score) else None
        )

    def _epochs(self, designs: Sequence[Design], samples: int, end: float) -> int:
        return min(self.runner.affordable_epochs(designs, self.options, samples, end), int(self.options["epochs"]))

    def _trials(self, designs: Sequence[Design], epochs: int, end: float) -> list[Trial]:
        """Trains each design for the same number of epochs, and keeps those that are within the budget."""
        runner, trials = self.runner, list[Trial]()
        for design in designs:
            if runner.stop_reason or (trials and runner.timer.share() > end + OVERRUN):
                break
            trial = runner.run(design, self.options, epochs)
            if runner.budget.allows(trial.cost) and not runner.stop_reason:
                trials.append(trial)
        return trials

    def _survivors(self, trials: Sequence[Trial]) -> list[Design]:
        """The choice so far, then the most accurate."""
        ranked = sorted(trials, key=lambda trial: (-trial.accuracy, trial.cost.parameter_bytes))
        designs = dict.fromkeys(trial.design for trial in (smallest_good(trials), *ranked))
        return list(designs)[: max(len(trials) // CULL, FINALISTS)]


def _trade_offs(rounds: Sequence[Sequence[Trial]], chosen: Trial) -> tuple[Trial, ...]:
    first, last = rounds[0], rounds[-1] if len(rounds) > 1 else []
    best_by_format = {trial.design.number_format: trial for trial in sorted(first, key=lambda trial: trial.accuracy)}
    shown = {trial.design: trial for trial in (*_unbeaten(first), *best_by_format.values(), *last, chosen)}
    return tuple(sorted(shown.values(), key=lambda trial: trial.cost.parameter_bytes))


def _unbeaten(trials: Sequence[Trial]) -> list[Trial]:
    front: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.cost.parameter_bytes, -trial.accuracy)):
        if not front or trial.accuracy > front[-1].accuracy:
            front.append(trial)
    return front
