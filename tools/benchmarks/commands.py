"""Wall time of every command and API call, on the bundled digits and on a million weights.

python tools/benchmarks/commands.py MNIST_FOLDER
"""

import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlptool
from mlptool_trainer.data.reading import read_training_data

SAMPLES = 10_000


def seconds(job: Callable[[], object], tries: int) -> float:
    return min(timeit.repeat(job, number=1, repeat=tries))


def python(folder: Path, *words: str) -> None:
    subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True)


def times(folder: Path, data: Path | None, *options: str) -> dict[str, float]:
    folder.mkdir()
    train = ["train", *([str(data)] if data else []), *options]
    commands = (["export"], ["flash"], ["test", "--limit", "100"], ["bench"], ["report"])
    found = {"mlptool train": seconds(partial(python, folder, "-m", "mlptool", *train), 1)}
    for words in commands:
        found[f"mlptool {' '.join(words)}"] = seconds(partial(python, folder, "-m", "mlptool", *words), 1)
    model = mlptool.load(folder / "model.npz")
    fixed, x = mlptool.quantize(model), read_training_data(data)[0].x
    x = x.take(range(SAMPLES), axis=0, mode="wrap")
    inputs = fixed.encode(x)
    calls: dict[str, Callable[[], object]] = {
        "load": partial(mlptool.load, folder / "model.npz"),
        "quantize": partial(mlptool.quantize, model),
        "export": partial(mlptool.export, fixed, folder / "again"),
        f"model.outputs, {SAMPLES:,} samples": partial(model.outputs, x),
        f"fixed.encode, {SAMPLES:,} samples": partial(fixed.encode, x),
        f"fixed.run, {SAMPLES:,} samples": partial(fixed.run, inputs),
    }
    return found | {name: seconds(call, 3) for name, call in calls.items()}


def main(mnist: Path) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for words in (["-m", "mlptool", "--help"], ["-c", "import numpy, click"]):
            print(f"python {' '.join(words)}: {seconds(partial(python, folder, *words), 10):.3f} s")
        columns = [
            times(folder / "digits", None),
            times(folder / "mnist", mnist),
            times(folder / "wide", mnist, "--hidden", "1300", "--epochs", "1"),
        ]
    print("\n| Seconds | Digits | MNIST | 784-1300-10, one epoch |\n" + "|---" * 4 + "|")
    for job in columns[0]:
        print(f"| {job} | {' | '.join(f'{column[job]:.3f}' for column in columns)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
