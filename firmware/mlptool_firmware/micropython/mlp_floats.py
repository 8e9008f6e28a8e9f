# Floats in and out, for a model module. It is loaded only when one of these is first used.
from array import array
from math import exp

from mlp_runtime import read

single = array("f", [0])  # rounds as C's float does, also where MicroPython has doubles


class Floats:
    def __init__(self, model):
        # `model` holds the module's globals. The file has: softmax or not, the inputs' limits, each score's scale and
        # offset, and each input's centre and gain unless raw values are taken as they are.
        self.input, self.scores = model["input"], model["scores"]
        self.units = array("f", bytes(read(model["file"] + ".units", model["HASH"])[0]))
        for name in ("encode", "values", "probabilities"):
            model[name] = getattr(self, name)

    def encode(self, raw):
        if len(raw) != len(self.input):
            raise ValueError("the model takes %d inputs, not %d" % (len(self.input), len(raw)))
        units, start = self.units, 3 + 2 * len(self.scores)
        for i, value in enumerate(raw):
            if value != value:
                raise ValueError("input %d is NaN" % i)
            centre, gain = (units[start + 2 * i], units[start + 2 * i + 1]) if len(units) > start else (0, 1)
            single[0] = value - centre
            single[0] *= 2 * gain
            halves = int(min(max(single[0], 2 * units[1]), 2 * units[2]))
            self.input[i] = (halves + (halves > 0)) >> 1
        return self.input

    def values(self):
        return [score * self.units[3 + 2 * i] + self.units[4 + 2 * i] for i, score in enumerate(self.scores)]

    def probabilities(self):
        outputs = self.values()
        top = max(outputs)
        shares = [exp(max(output - top, -80)) if self.units[0] else max(output, 0) for output in outputs]
        total = sum(shares)
        return [share / total if total else 1 / len(shares) for share in shares]
