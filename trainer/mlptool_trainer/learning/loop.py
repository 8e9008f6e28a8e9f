"""Running epochs until there is a reason to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.feed import Batches
from mlptool_trainer.learning.online import OnlineBackprop
from mlptool_trainer.learning.optimizers import Adam, BatchBackprop, L2Penalty, Optimizer, Rprop
from mlptool_trainer.learning.quantization_grid import QuantizationGrid, Snapshot
from mlptool_trainer.learning.settings import Settings

Progress = Callable[[float, str], None]  # the share done, and a remark

ALL_DONE, INTERRUPTED, STOPPED = "all epochs done", "interrupted", "the time was up"
VALIDATION_BATCH = 512
RUNAWAY = 1e3  # an error that has grown by this factor is divergence
HUGE_WEIGHT = 1e6  # on inputs of about 1, no sound network has one
JAMMING_WEIGHT = 50  # enough to drive any bounded activation to its end


@dataclass(frozen=True)
class Watcher:
    """The caller's callbacks. The first two are used after each epoch, and `say` for what the user should know."""

    progress: Progress | None = None
    stop: Callable[[], bool] | None = None
    say: Callable[[str], None] = lambda text: None

    def report(self, done: float, remark: str) -> None:
        if self.progress:
            self.progress(done, remark)

    def part(self, start: float, end: float, remark: str = "") -> "Watcher":
        """For a job that is this stretch of the whole."""
        return replace(self, progress=lambda done, own: self.report(start + done * (end - start), remark or own))


@dataclass
class Run:
    errors: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    stop_reason: str = ALL_DONE
    since: int = 0  # the first epoch that counts for stopping


def run_epochs(
    grid: QuantizationGrid,
    feed: Batches,
    validation: Batches | None,
    settings: Settings,
    penalty: L2Penalty | None,
    random: np.random.Generator,
    watcher: Watcher,
) -> Run:
    """Leaves the network with its final weights, on the grid if there is one."""
    network, run, epochs = grid.network, Run(), settings.epochs or 1
    optimizer = _optimizer(grid, settings, epochs * math.ceil(len(feed) / settings.batch_size), penalty, random)
    best: Snapshot | None = None
    with np.errstate(all="ignore"):  # divergence is noticed and reported below
        try:
            for epoch in range(epochs):
                if grid.advance(epoch / epochs):
                    best, run.since = None, epoch  # exact weights set marks that rounded ones cannot beat
                run.errors.append(optimizer.epoch(feed) / len(feed))
                if not math.isfinite(run.errors[-1]):
                    break
                if validation is not None:
                    loss = sum(network.loss(*batch) for batch in validation.batches(VALIDATION_BATCH)) / len(validation)
                    if loss < min(run.validation_losses[run.since :], default=math.inf):
                        best = grid.snapshot()
                    run.validation_losses.append(loss)
                watcher.report((epoch + 1) / epochs, f"error {run.errors[-1]:.4f}")
                if watcher.stop and watcher.stop():
                    run.stop_reason = STOPPED
                    break
                if reason := _reason_to_stop(run, settings):
                    if not grid.pending:
                        run.stop_reason = reason
                        break
                    grid.restore(best)  # it has not yet learned with rounded weights, so that begins now
                    grid.start = 0.0
        except KeyboardInterrupt:
            run.stop_reason = INTERRUPTED
        _refuse_divergence(run, grid.exact, feed, settings)
        grid.restore(best)
        grid.advance(1.0)
    return run


def _optimizer(
    grid: QuantizationGrid, settings: Settings, steps: int, penalty: L2Penalty | None, random: np.random.Generator
) -> Optimizer:
    network = grid.network
    match settings.method:
        case "adam":
            return Adam(network, grid, settings, steps, random, penalty)
        case "backprop":
            return OnlineBackprop(network, grid, settings, random)
        case "batch":
            return BatchBackprop(network, grid, settings)
        case _:
            return Rprop(network, grid, settings)


def _reason_to_stop(run: Run, settings: Settings) -> str | None:
    recent = run.errors[max(run.since, len(run.errors) - settings.patience - 1) :]
    losses = run.validation_losses[run.since :]
    if settings.target_error and recent[-1] < settings.target_error:
        return f"the error fell below {settings.target_error:g}"
    if settings.min_change and len(recent) > settings.patience and max(recent) - min(recent) < settings.min_change:
        return f"the error changed by less than {settings.min_change:g}"
    if losses and (best := int(np.argmin(losses)) + 1) <= len(losses) - settings.patience:
        return f"the validation loss was lowest after epoch {run.since + best}"
    return None


def _refuse_divergence(run: Run, weights: Array, feed: Batches, settings: Settings) -> None:
    errors = run.errors or [0.0]
    finite = np.isfinite([*errors, *run.validation_losses]).all() and np.abs(weights).max() < HUGE_WEIGHT
    # Bounded activations never overflow: they jam at their ends, and answer worse than a constant would.
    jammed = np.abs(weights).max() > JAMMING_WEIGHT and min(errors[-3:]) > feed.variance
    if not finite or jammed or errors[-1] > RUNAWAY * max(min(errors), 1.0):
        remedy = "step_max" if settings.method == "rprop" else f"rate than {settings.rate:g}"
        raise MlptoolError(f"training diverged by epoch {len(errors)}; try a lower {remedy}")
