# Runs a model's list of operations on the viper or the plain path, unless it is only a chain of dense layers. Each
# other kind of stage has a module mlp_KIND.py, whose run finds the stage's fields as attributes.
import sys
from array import array

from mlp_move import copy


def new_buffer(typecode, length):
    return bytearray(length) if typecode == "B" else array(typecode, range(length))


def clear(values):
    for i in range(len(values)):
        values[i] = 0


class Fields:
    pass


def with_fields(fields, numbers):
    stage = Fields()
    for name, value in fields.items():
        # A pair says where an array lies among the numbers.
        setattr(stage, name, numbers[value[0] : value[1]] if type(value) is tuple else value)
    return stage


class Operation:
    # `source`, `destination` and `state` are places in the list of buffers, with 0 for no state. A dense layer's
    # `fields` say where its record starts. One that slides has `frames`: the place of its first input, the numbers
    # from one run to the next, its runs for a sample, and the hops of a stream between two runs.
    at = amended = state = frames = inputs = outputs = 0  # only an operation that has one of these pays heap for it

    def __init__(self, program, kind, fields, source, inputs, destination, at, outputs, amended, state, frames):
        self.source, self.destination = source, destination
        if at or amended or state:
            self.at, self.amended, self.state = at, amended, state
        if kind == "dense":
            module = __import__("mlp_viper") if model["path"] == "viper" else unpack("mlp_plain")
            self.function, self.stage = module.run_layer, fields
        else:
            self.function = unpack("mlp_" + kind).run
            self.stage = with_fields(fields, program.numbers)
        # The functions take whole arrays, so a part of a buffer goes through a copy.
        if frames:
            self.frames, self.inputs = frames, new_buffer(program.shapes[source][0], inputs)
        if outputs < len(program.buffers[destination]):
            self.outputs = new_buffer("h", outputs)

    def run(self, program, buffers, start, at):
        inputs, destination = buffers[self.source], buffers[self.destination]
        if self.inputs:
            copy(inputs, start, self.inputs, 0, len(self.inputs))
            inputs = self.inputs
        outputs = self.outputs or destination
        if self.amended:
            copy(destination, at, outputs, 0, self.amended)
        if type(self.stage) is int:
            self.function(inputs, outputs, self.stage, program.layers)
        elif self.state:
            self.function(self.stage, inputs, outputs, program.scratch, buffers[self.state])
        else:
            self.function(self.stage, inputs, outputs, program.scratch)
        if self.outputs:
            copy(outputs, 0, destination, at, len(outputs))


class Program:
    # `shapes` has for each buffer its type, its length, and the length that a stream keeps of it. The first two buffers
    # are the model's `input` and `output`. That is `scores`, or for a model that learns a longer array.
    def __init__(self, layers, input, output, scores, scratch_words, shapes, operations):
        from mlp_runtime import read

        self.layers, self.scores, self.shapes = layers, scores, shapes
        self.numbers, self.scratch = read(model, "stages")[0], new_buffer("i", scratch_words)
        layers[3] = None  # the buffers replace the layers' own arrays
        self.buffers = [input, output] + [new_buffer(typecode, length) for typecode, length, _ in shapes[2:]]
        operations = [Operation(self, *operation) for operation in operations]
        self.sliding = [each for each in operations if each.frames]
        self.once = [each for each in operations if not each.frames]
        self.states = [each.state for each in operations if each.state]
        self.numbers = None
        getattr(sys, "modules", {}).pop("mlp_runtime", None)  # no global holds it, so its RAM is freed

    def stream_buffers(self):
        # A stream has its own of those that outlast a hop, and shares the others.
        buffers = list(self.buffers)
        for i, (typecode, _, kept) in enumerate(self.shapes):
            if kept:
                buffers[i] = new_buffer(typecode, kept)
                clear(buffers[i])
        return buffers

    def finish(self, buffers):
        for operation in self.once:
            operation.run(self, buffers, 0, operation.at)
        index = 0
        values = buffers[1]
        for i in range(len(self.scores)):
            self.scores[i] = values[i]
            if values[i] > values[index]:
                index = i
        return index


def run(inputs, program):
    buffers = program.buffers
    buffers[0] = inputs
    for state in program.states:
        clear(buffers[state])
    for operation in program.sliding:
        frames = operation.frames
        width = len(buffers[operation.destination]) // frames[2]
        for k in range(frames[2]):
            operation.run(program, buffers, frames[0] + k * frames[1], k * width)
    return program.finish(buffers)
