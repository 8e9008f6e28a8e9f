# Runs a model that has other stages than dense layers, on the viper or the plain path. Each other kind of stage has
# a module mlp_KIND.py, whose run(stage, inputs, outputs, scratch) finds the stage's fields as attributes.
from array import array

from mlp_runtime import compiled, read


def words(length):
    return array("h", range(length))


def copy(source, start, destination, at, count):
    # A slice would allocate.
    for i in range(count):
        destination[at + i] = source[start + i]


class Fields:
    pass


def with_fields(fields, numbers):
    stage = Fields()
    for name, value in fields.items():
        # A pair says where an array lies among the numbers.
        setattr(stage, name, numbers[value[0] : value[1]] if type(value) is tuple else value)
    return stage


class Step:
    # One stage that is not dense, with the array that it writes.
    def __init__(self, chain, kind, has_viper, length, fields):
        module = has_viper and chain.path == "viper" and compiled("mlp_" + kind + "_viper")
        self.function = (module or __import__("mlp_" + kind)).run
        self.outputs, self.scratch, self.stage = words(length), chain.scratch, with_fields(fields, chain.numbers)

    def run(self, inputs):
        self.function(self.stage, inputs, self.outputs, self.scratch)
        return self.outputs


class Layer:
    def __init__(self, chain, record, length):
        self.function, self.state = __import__("mlp_" + chain.path).run_layer, chain.state
        self.record, self.outputs = record, words(length)

    def run(self, inputs):
        self.function(inputs, self.outputs, self.record, self.state)
        return self.outputs


class Frames:
    # The frames of one branch. All its places and lengths count numbers, not readings.
    def __init__(self, chain, per_frame, count, first, hop, length):
        self.step, self.count, self.first, self.hop = Step(chain, *per_frame), count, first, hop
        self.readings, self.width = words(length), len(self.step.outputs)

    def compute(self, readings, start, results, number):
        copy(readings, start, self.readings, 0, len(self.readings))
        copy(self.step.run(self.readings), 0, results, number * self.width, self.width)


class Chain:
    # `branches` has a pair for each branch of the features: its Frames or None, and its last Step. `stages` has the
    # stages after them: a Step's arguments, or a dense layer's record and length. A model that learns has a `look`.
    def __init__(
        self, file, model_hash, path, state, scores, scratch_words, branches, stages, distance=None, look=None
    ):
        self.path, self.state, self.scores = path, state, scores
        self.numbers, self.scratch = read(file + ".stages", model_hash)[0], array("i", range(scratch_words))
        state[3] = None  # the steps have their own arrays
        self.frames = [frames and Frames(self, *frames) for frames, _ in branches]
        self.branches = [Step(self, *last) for _, last in branches]
        self.side_by_side = words(sum([len(branch.outputs) for branch in self.branches]))
        self.steps = [(Layer if len(stage) == 2 else Step)(self, *stage) for stage in stages]
        self.distance, self.look = distance and Step(self, *distance), look
        self.results = self.new_results()
        self.numbers = None

    def new_results(self):
        return [frames and words(frames.count * frames.width) for frames in self.frames]

    def finish(self, inputs, results):
        at = 0
        for i in range(len(self.branches)):
            outputs = self.branches[i].run(results[i] or inputs)
            copy(outputs, 0, self.side_by_side, at, len(outputs))
            at += len(outputs)
        seen = network_inputs = values = self.steps[0].run(self.side_by_side) if at else inputs
        for i in range(1 if at else 0, len(self.steps)):
            seen = values
            values = self.steps[i].run(values)
        if self.distance:
            copy(values, 0, self.distance.outputs, 0, min(len(values), len(self.distance.outputs)))
            values = self.distance.run(network_inputs)
        if self.look:
            copy(values, 0, self.look, 0, len(values))
            copy(seen, 0, self.look, len(values), len(seen))
        index = 0
        for i in range(len(values)):
            self.scores[i] = values[i]
            if values[i] > values[index]:
                index = i
        return index


def run(inputs, chain):
    for i in range(len(chain.frames)):
        frames = chain.frames[i]
        for number in range(frames.count if frames else 0):
            frames.compute(inputs, frames.first + number * frames.hop, chain.results[i], number)
    return chain.finish(inputs, chain.results)
