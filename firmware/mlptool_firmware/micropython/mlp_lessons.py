# What a board has learned. `data` has the bytes of the C struct: the model's hash, two sums, and the values.
# It follows program/lessons.py. The rule's module, mlp_correction or mlp_online_cluster, does the arithmetic.
from array import array

from mlp_runtime import read
from mlp_stages import with_fields

HEADER = 4  # numbers
_PLAIN_SUM = 2
_WEIGHTED_SUM = 3


def low_bits(value):
    return ((value & 0xFFFF) ^ 0x8000) - 0x8000


def saturated(value):
    return min(max(value, -32768), 32767)


class Lessons:
    def __init__(self, model, kind, labels, value_count, fields):
        # `model` holds the module's globals.
        self.look, self.scores, self.look_at = model["look"], model["scores"], model["predict"]
        self.hash = (low_bits(int(model["HASH"][4:], 16)), low_bits(int(model["HASH"][:4], 16)))
        self.module, self.labels = unpack("mlp_" + kind), labels
        self.rule = with_fields(fields, read(model, "stages")[0])
        self.data = array("h", range(HEADER + value_count))
        self.reset()

    def reset(self):
        for i in range(len(self.data)):
            self.data[i] = self.hash[i] if i < _PLAIN_SUM else 0

    def load(self, stream):
        # From a file that `data` was written to. If that is damaged or another model's, nothing is learned.
        data, plain, weighted = self.data, 0, 0
        is_whole = stream.readinto(data) == 2 * len(data)
        for i in range(len(data) - 1, HEADER - 1, -1):
            plain = low_bits(plain + data[i])
            weighted = low_bits(weighted + plain)
        if not is_whole or (data[0], data[1], data[2], data[3]) != self.hash + (plain, weighted):
            self.reset()
            raise ValueError("these lessons are damaged, or belong to another model")

    def change(self, place, value):
        data = self.data
        change = value - data[HEADER + place]
        data[HEADER + place] = value
        data[_PLAIN_SUM] = low_bits(data[_PLAIN_SUM] + change)
        data[_WEIGHTED_SUM] = low_bits(data[_WEIGHTED_SUM] + low_bits(change * (place + 1)))

    def answer(self):
        # For the sample that the model or its stream answered last. It fills the model's scores.
        scores, best = self.scores, 0
        self.module.answer(self.rule, self.data, self.look, scores)
        for i in range(len(scores)):
            if scores[i] > scores[best]:
                best = i
        return best

    def teach(self, label):
        # The same sample has the label with this index.
        if not 0 <= label < self.labels:
            raise ValueError("a lesson cannot have the label %d" % label)
        self.answer()
        self.module.teach(self, label)

    def predict(self, inputs):
        self.look_at(inputs)
        return self.answer()

    def learn(self, inputs, label):
        self.look_at(inputs)
        self.teach(label)
