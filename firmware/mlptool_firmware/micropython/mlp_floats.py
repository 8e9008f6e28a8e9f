# Floats in and out, for a model module. It is loaded only when one of these is first used.
# A micro:bit has barely the heap to compile it, so keep it short.
from array import array
from math import exp

from mlp_runtime import read

single = array("f", [0])  # rounds as C's float does, also where MicroPython has doubles


class Floats:
    def __init__(self, model):
        # `model` holds the module's globals. The units start with each score's scale and offset, and go on with each
        # input's centre and gain unless raw values are taken as they are.
        self.input, self.scores = model["input"], model["scores"]
        (self.softmax, self.low, self.high), units = read(model, "units")
        self.units = array("f", bytes(units))
        self.reading = array("h", range(model.get("CHANNELS", 0)))
        for name in ("encode", "encode_reading", "values", "probabilities"):
            model[name] = getattr(self, name)

    def encode(self, raw, codes=None):
        codes, units, start = codes or self.input, self.units, 2 * len(self.scores)
        if len(raw) != len(codes):
            raise ValueError("the model takes %d inputs, not %d" % (len(codes), len(raw)))
        for i, value in enumerate(raw):
            if value != value:
                raise ValueError("input %d is NaN" % i)
            single[0] = value
            if len(units) > start:
                at = start + 2 * i % (len(units) - start)  # all readings of a window have the same ones
                single[0] -= units[at]
                single[0] *= units[at + 1]
            value = int(2 * min(max(single[0], self.low), self.high))
            codes[i] = (value + (value > 0)) >> 1
        return codes

    def encode_reading(self, raw):
        return self.encode(raw, self.reading)

    def values(self):
        return [value * self.units[2 * i] + self.units[2 * i + 1] for i, value in enumerate(self.scores)]

    def probabilities(self):
        values = self.values()
        top = max(values)
        # Below -80, exp would underflow a 32-bit float.
        values = [exp(max(value - top, -80)) if self.softmax else max(value, 0) for value in values]
        total = sum(values)
        return [value / total if total else 1 / len(values) for value in values]
