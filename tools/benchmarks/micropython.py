"""MicroPython's three paths on the digits model, against a plain bytecode loop and against C.

    python tools/benchmarks/micropython.py

Needs what `python tools/start.py test` installs, with .venv/bin on the path.
"""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mlptool.link.connection import Link
from mlptool.workflows.flash import flash
from mlptool_export.emit.folder import export
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data
from mlptool_trainer.learning.training import train

sys.path.append(str(Path(__file__).parents[2] / "tests"))
emulators, runs = import_module("support.emulators"), import_module("support.micropython_runs")

# QEMU's clock then ticks once per instruction, every 32 ns, so a board's timer counts instructions.
COUNT_INSTRUCTIONS = ("-icount", "shift=5,sleep=off")
INSTRUCTIONS_PER_MICROSECOND = 1000 / 32
SAMPLES = 20

# What one would write first: every weight, in a bytecode loop.
BYTECODE_LOOP = """
from array import array
layers = [(array("h", w), array("i", b), array("h", b""), shift, low) for w, b, shift, low in {layers}]
for layer in layers:
    layer[2].extend(array("h", range(len(layer[1]))))
def predict(x):
    for w, bias, y, shift, low in layers:
        k = 0
        for j in range(len(bias)):
            total = bias[j]
            for v in x:
                total += w[k] * v
                k += 1
            y[j] = min(max(total >> shift, low), 32767)
        x = y
"""
BEST_TIME = """
import time
samples = [bytes(row) for row in {rows}]
def once():
    start = time.ticks_us()
    for sample in samples:
        predict(sample)
    return time.ticks_diff(time.ticks_us(), start) / len(samples)
print(min([once() for _ in range(500)]))
"""
# Reading the timer is timed too, and taken off. The least of five tries is free of the firmware's own tick.
TIMED_CALLS = """
from utime import ticks_us as now
def main(predict, x, f):
    total = 0
    while f.readinto(x):
        call = empty = 1 << 29
        for _ in range(5):
            t = now()
            predict(x)
            u = now()
            v = now()
            call, empty = min(call, u - t), min(empty, v - u)
        total += call - empty
    print(total)
"""


def on_the_desktop(fixed: FixedModel, inputs: Array, folder: Path) -> None:
    export(fixed, folder, target="micropython")
    timing = BEST_TIME.format(rows=inputs.tolist())
    layers = [(each.weights.T.ravel().tolist(), each.bias.tolist(), each.shift, each.low) for each in fixed.layers]
    loop = runs.on_unix(folder, BYTECODE_LOOP.format(layers=layers) + timing)
    print(f"64-32-10 on the Unix port: bytecode loop {loop:8.1f} us")
    for path in ("viper", "plain"):
        time = runs.on_unix(folder, "from model import predict" + timing)
        print(f"64-32-10 on the Unix port: {path:13} {time:8.1f} us  {loop / time:.1f}x as fast as the loop")
        (folder / f"mlp_{path}.py").unlink()


def instructions_in_c(fixed: FixedModel, inputs: Array, folder: Path) -> float:
    export(fixed, folder)
    image = flash(folder, "microbit", upload=False).image
    with emulators.qemu("microbit", image, *COUNT_INSTRUCTIONS) as port, Link(port, fixed) as link:
        # One at a time, so that no receive interrupt is counted.
        times = [reply.microseconds for row in inputs for reply in link.run(row[None])]
    return float(np.mean(times)) * INSTRUCTIONS_PER_MICROSECOND


def instructions_in_micropython(fixed: FixedModel, inputs: Array, folder: Path) -> float:
    export(fixed, folder, target="micropython", core="m0plus")
    (folder / "timing.py").write_text(TIMED_CALLS)
    (folder / "samples").write_bytes(inputs.tobytes())
    with runs.microbit(*COUNT_INSTRUCTIONS) as board:
        for name in ("mlp_runtime.py", "mlp_thumb.py", "model.py", "model.bin", "timing.py", "samples"):
            board.put(folder / name)
        board.restart()
        for module in ("mlp_runtime", "mlp_thumb", "timing", "model"):  # one by one, or the heap is too scattered
            board.run(f"import {module}")
        total = board.run("timing.main(model.predict, bytearray(64), open('samples', 'rb'))")
    return float(total) / len(inputs) * INSTRUCTIONS_PER_MICROSECOND


def main() -> None:
    digits, _ = read_training_data(None, ReadOptions())
    q15 = quantize(train(digits.x, digits.y), "q15")
    small = quantize(train(digits.x, digits.y == digits.y[0], hidden=(), epochs=20), "q15")
    inputs = q15.encode(digits.x[:SAMPLES])
    with TemporaryDirectory() as name:
        folder = Path(name)
        on_the_desktop(q15, inputs, folder / "unix")
        # The micro:bit's 9 kB of heap do not hold the digits model. The call costs the same for a smaller one.
        c, python = (
            instructions_in_c(small, inputs, folder / "c"),
            instructions_in_micropython(small, inputs, folder / "mb"),
        )
        print(f"64-2     Cortex-M0 instructions: C {c:,.0f}, MicroPython {python:,.0f}: {python / c:.2f}x (emulated)")
        call, c = python - c, instructions_in_c(q15, inputs, folder / "c")
        print(f"64-32-10 Cortex-M0 instructions: C {c:,.0f}, with the call: {1 + call / c:.2f}x (derived)")


if __name__ == "__main__":
    main()
