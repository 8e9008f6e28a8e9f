# Floats in and out. It is loaded only if a model's encode, values or probabilities is called.
from array import array
from math import exp

from mlp_runtime import read

single = array("f", [0])  # rounds as C's float does, also where MicroPython has doubles


def load_units(stem, files):
    return array("f", bytes(read(stem + ".units", *files["units"])[0]))


def encode(raw, buffer, limits, units, start):
    # From `start` on, `units` has each input's centre and gain, or nothing if raw values are taken as they are.
    if len(raw) != len(buffer):
        raise ValueError("the model takes %d inputs, not %d" % (len(buffer), len(raw)))
    low, high = limits
    for i, value in enumerate(raw):
        if value != value:
            raise ValueError("input %d is NaN" % i)
        centre, gain = (units[start + 2 * i], units[start + 2 * i + 1]) if len(units) > start else (0, 1)
        single[0] = value - centre
        single[0] *= 2 * gain
        halves = int(min(max(single[0], 2 * low), 2 * high))
        buffer[i] = (halves + (halves > 0)) >> 1
    return buffer


def values(scores, units):
    return [score * units[2 * i] + units[2 * i + 1] for i, score in enumerate(scores)]


def probabilities(outputs, softmax):
    top = max(outputs)
    shares = [exp(max(output - top, -80)) if softmax else max(output, 0) for output in outputs]
    total = sum(shares)
    return [share / total if total else 1 / len(shares) for share in shares]
