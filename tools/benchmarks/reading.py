"""Times reading 100 MB tables beside numpy.loadtxt: python tools/benchmarks/reading.py"""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from mlptool_trainer.data.reading import read_training_data

BYTES = 100_000_000


def main() -> None:
    rng = np.random.default_rng(0)
    tables = {
        "3 readings": rng.normal(size=(2000, 3)).round(3),
        "20 readings": rng.normal(size=(2000, 20)).round(5),
        "784 bytes": rng.integers(0, 256, (2000, 784)) * (rng.random((2000, 784)) < 0.2),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, x in tables.items():
            header = ",".join(f"c{column}" for column in range(x.shape[1])) + ",label\n"
            rows = "".join(",".join(map(str, row)) + f",{index % 5}\n" for index, row in enumerate(x.tolist()))
            path.write_text(header + rows * (BYTES // len(rows)))
            readers = partial(np.loadtxt, path, delimiter=",", skiprows=1), partial(read_training_data, path)
            runs = [[timeit.timeit(reader, timer=time.process_time, number=1) for reader in readers] for _ in range(3)]
            peer, ours = np.min(runs, axis=0)
            print(f"| {name} | {peer:.2f} s | {ours:.2f} s | {ours / peer:.2f} |")


if __name__ == "__main__":
    main()
