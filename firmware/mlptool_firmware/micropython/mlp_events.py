# A stream that reports each word, gesture, state or anomaly once. It follows model_listen of the C export.
from array import array

from mlp_stream import Stream

_NO_EVENT = -1
_UNSURE = -2
_LONGEST_PART = 32  # readings


class Listener(Stream):
    # `rule` has the numbers of the exporter's Detector, and `shape` those that a Stream takes.
    def __init__(self, model, rule, **shape):
        Stream.__init__(self, model, **shape)
        self.background, self.lead, self.reach, self.settle, self.rest = rule
        self.scores, self.longest = model["scores"], model["STEP"] * self.channels
        self.settled = self.latest = _NO_EVENT
        self.agreeing = self.resting = 0
        self.blocks = []
        if self.in_c:  # other sequences reach the compiled code through this one
            self.readings = self.block(min(model["STEP"], _LONGEST_PART))
        self.set_sensitivity(100)

    def set_sensitivity(self, percent):
        self.threshold = 100 * self.lead + self.reach * (100 - min(max(percent, 0), 200))

    def block(self, count):
        # Returns an array for so many readings, which `listen` takes far faster than any other sequence.
        length = count * self.channels
        self.blocks.append(bytearray(length) if type(self.readings) is bytearray else array("h", range(length)))
        return self.blocks[-1]

    def listen(self, readings, lessons=None):
        # Takes the numbers of up to STEP readings. Returns a label's index once for each event, and else -1.
        length = len(readings)
        if length % self.channels or length > self.longest:
            raise ValueError("a block has whole readings and at most %d numbers, not %d" % (self.longest, length))
        is_own = False
        for block in self.blocks:
            is_own = is_own or block is readings
        if is_own and self.in_c:
            self.memory[0] = length // self.channels
            best = self.run(readings, self.state)
        else:
            best = self.take(readings, is_own)
        if best < 0:
            return _NO_EVENT
        if lessons:
            lessons.answer()
        return self.detect()

    def decision(self):
        scores = self.scores
        best = 0
        label = -1
        for i in range(len(scores)):
            if scores[i] > scores[best]:
                best = i
            if i not in self.background and (label < 0 or scores[i] > scores[label]):
                label = i
        rival = -32768
        for i in range(len(scores)):
            if i != label and scores[i] > rival:
                rival = scores[i]
        if label >= 0 and 100 * (scores[label] - rival) > self.threshold:
            return label
        return _NO_EVENT if best in self.background else _UNSURE

    def detect(self):
        # For the model's scores, which must be a new answer of this stream.
        decision = self.decision()
        self.agreeing = min(self.agreeing + 1, self.settle) if decision == self.latest else 1
        self.latest = decision
        event = _NO_EVENT
        is_new = self.agreeing == self.settle and decision != self.settled
        if is_new and (decision == _NO_EVENT or (decision >= 0 and not self.resting)):
            self.settled = event = decision
        self.resting = self.rest if event >= 0 else max(self.resting - 1, 0)
        return event
