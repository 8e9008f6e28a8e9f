"""Times reading 100 MB tables beside numpy.loadtxt, and 100 MB serial logs: python tools/benchmarks/reading.py"""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.data.tables.table_files import read_table

BYTES = 100_000_000
LOGS = {  # each restarts every 2,000 lines
    "plain numbers": "{},{},{}",
    "name:value pairs": "x:{},y:{},z:{}",
    "monitor stamps, words and units": "10:15:00.123 -> Accel X: {} g, Y: {} g, Z: {} g",
    "a label, a closing mark and a bell": "{3},{0},{1},{2};\a",
}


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
        for name, line in LOGS.items():
            lines = [line.format(*row, "ab"[index % 2]) for index, row in enumerate(tables["3 readings"].tolist())]
            stretch = "".join(f"{row}\r\n" for row in ["boot v2, cause 1", "sensor ready", *lines])
            path.write_text(stretch * (BYTES // len(stretch)))
            seconds = timeit.timeit(partial(read_table, path), timer=time.process_time, number=1)
            print(f"| {name} | {seconds:.1f} s |")


if __name__ == "__main__":
    main()
