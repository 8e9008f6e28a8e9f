"""Training speed beside scikit-learn and OpenCV, in one run, on one thread, in CPU time.

    python tools/benchmarks/training.py MNIST_FOLDER

It takes about five minutes on Linux or macOS, and exits 1 if a target is missed.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np

from mlptool.cli.terminal import Terminal
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import BUNDLED_DIGITS
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.data.split import split
from mlptool_trainer.learning.training import train

Scorer = Callable[[], float]
Trainer = Callable[..., Scorer]  # (workload, epochs, **options) -> a function that gives the test accuracy


@dataclass(frozen=True)
class Workload:
    name: str
    x: Array
    y: Array
    test_x: Array
    test_y: Array
    hidden: int
    goal: float  # the accuracy to race to
    epochs: int  # enough to time

    @cached_property
    def floats(self) -> tuple[Array, Array]:
        """The peers get their data as float32, centred and scaled, at no charge."""
        mean, spread = self.x.mean(axis=0).astype(np.float32), np.float32(self.x[:5000].std())
        return (self.x - mean) / spread, (self.test_x - mean) / spread


def load(name: str, mnist: Path) -> Workload:
    data, test = read_training_data(mnist if name == "mnist" else BUNDLED_DIGITS)
    if test is None:
        data, test = split(data, 0.2, 0)
    assert test is not None
    hidden, goal, epochs = (64, 0.97, 2) if name == "mnist" else (32, 0.97, 100)
    return Workload(name, data.x, data.y, test.x, test.y, hidden, goal, epochs)


def with_mlptool(work: Workload, epochs: int, **options: Any) -> Scorer:
    if "method" in options:
        options |= {"preset": "opencv", "min_change": 0}
    model = train(work.x, work.y, hidden=(work.hidden,), epochs=epochs, **options)
    return lambda: model.accuracy(model.outputs(work.test_x), work.test_y)


def with_sklearn(work: Workload, epochs: int, rate: float = 0.001) -> Scorer:
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # that it stopped at max_iter
    options = {"batch_size": 128, "learning_rate_init": rate, "max_iter": epochs, "n_iter_no_change": epochs}
    network = MLPClassifier((work.hidden,), random_state=0, **options).fit(work.floats[0], work.y)
    return lambda: float(network.score(work.floats[1], work.test_y))


def with_opencv(work: Workload, epochs: int, method: str = "rprop", rate: float = 0.1) -> Scorer:
    import cv2

    cv2.setNumThreads(1)
    network = cv2.ml.ANN_MLP.create()
    network.setLayerSizes(np.array([work.x.shape[1], work.hidden, 10]))
    network.setActivationFunction(cv2.ml.ANN_MLP_SIGMOID_SYM)
    if method == "backprop":
        network.setTrainMethod(cv2.ml.ANN_MLP_BACKPROP, rate, 0.1)
    network.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, epochs, 1e-15))
    targets = np.eye(10, dtype=np.float32)[work.y]
    network.train(cv2.ml.TrainData.create(work.floats[0], cv2.ml.ROW_SAMPLE, targets), cv2.ml.ANN_MLP_NO_INPUT_SCALE)
    return lambda: float(np.mean(network.predict(work.floats[1])[1].argmax(axis=1) == work.test_y))


TRAINERS: dict[str, Trainer] = {"mlptool": with_mlptool, "scikit-learn": with_sklearn, "OpenCV": with_opencv}
RACES: list[tuple[str, str, dict[str, Any], dict[str, float]]] = [
    ("Adam", "scikit-learn", {}, {"digits": 4, "mnist": 1.5}),
    ("RPROP", "OpenCV", {"method": "rprop"}, {"digits": 4, "mnist": 4}),
    ("online backprop", "OpenCV", {"method": "backprop", "rate": 0.01}, {"mnist": 4}),
]


def timed(who: str, work: Workload, epochs: int, options: dict[str, Any]) -> tuple[float, Scorer]:
    _ = work.floats
    began = time.process_time()
    scorer = TRAINERS[who](work, epochs, **options)
    return time.process_time() - began, scorer


def per_epoch(runners: list[tuple[str, Workload]], options: dict[str, Any]) -> list[float]:
    """A long run minus a short one leaves out the set-up. The runners take turns, and each one's best counts."""
    best = np.full((len(runners), 2), np.inf)
    for _ in range(3):
        for index, (who, work) in enumerate(runners):
            best[index] = np.minimum(best[index], [timed(who, work, n, options)[0] for n in (1, 1 + work.epochs)])
    return [float(long - short) / work.epochs for (short, long), (_, work) in zip(best, runners, strict=True)]


def time_to_goal(who: str, work: Workload, variants: list[dict[str, Any]], limit: float) -> float:
    """The shortest whole run, set-up included, that reaches the goal in any variant; infinite if none does in time."""
    best = np.inf
    for options in variants:
        epochs, seconds = 1, 0.0
        while seconds < min(best, limit):
            seconds, scorer = timed(who, work, epochs, options)
            if scorer() >= work.goal:
                best = min(best, seconds, timed(who, work, epochs, options)[0])
                break
            epochs += 1 + epochs // 3
    return float(best)


def whole_process(who: str, name: str, mnist: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a fresh Python that reads the data, trains for ten epochs and scores."""
    with subprocess.Popen([sys.executable, __file__, str(mnist), "--alone", who, name]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise click.ClickException(f"{who} failed on {name}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


@click.command(help=__doc__)
@click.argument("mnist", type=click.Path(exists=True, path_type=Path))
@click.option("--alone", nargs=2, hidden=True)
def main(mnist: Path, alone: tuple[str, str] | None) -> None:
    if alone:
        TRAINERS[alone[0]](load(alone[1], mnist), 10)()
        return
    terminal, holds, names = Terminal(), {}, ("digits", "mnist")

    # First, because a child's peak memory starts from its parent's.
    costs = {(name, who): whole_process(who, name, mnist) for name in names for who in TRAINERS}
    rows = [(*key, f"{seconds:.2f} s", f"{memory:.0f} MB") for key, (seconds, memory) in costs.items()]
    terminal.table(["Whole process, 10 epochs", "", "time", "peak memory"], rows, 2)
    holds["memory"] = costs["mnist", "mlptool"][1] < 250

    for name in names:
        work, table = load(name, mnist), []
        for title, peer, options, targets in RACES:
            ours, theirs = per_epoch([("mlptool", work), (peer, work)], options)
            table.append((f"Epoch of {title}", peer, ours, theirs, targets.get(name)))
        limit, rates = 6.0 if name == "mnist" else 0.3, [{"rate": rate} for rate in (0.01, 0.003, 0.03, 0.001)]
        opencv: list[dict[str, Any]] = [{"method": "rprop"}, *({"method": "backprop", **rate} for rate in rates[:2])]
        peers: dict[str, list[dict[str, Any]]] = {"scikit-learn": rates, "OpenCV": opencv}
        theirs, peer = min((time_to_goal(who, work, variants, limit), who) for who, variants in peers.items())
        table.append((f"Time to {work.goal:.0%}", peer, time_to_goal("mlptool", work, rates, limit), theirs, 2))
        terminal.say()
        terminal.table(
            [name, "peer", "mlptool", "the peer", "ratio", "target"],
            [
                (*row, f"{1e3 * a:.2f} ms", f"{1e3 * b:.2f} ms", f"{b / a:.2f}x", f"{goal}x" if goal else "")
                for *row, a, b, goal in table
            ],
            2,
        )
        holds |= {f"{name}: {title}": b / a >= goal for title, _, a, b, goal in table if goal}

    tenth = replace(work, x=work.x[::10], y=work.y[::10], epochs=60)
    small, large = per_epoch([("mlptool", tenth), ("mlptool", replace(work, epochs=6))], {})
    terminal.say(f"\nTen times the data takes {large / small:.1f} times as long per epoch.")
    holds["growth"] = large / small <= 11
    missed = [what for what, held in holds.items() if not held]
    terminal.say("Missed: " + "; ".join(missed) if missed else "All targets hold.")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
