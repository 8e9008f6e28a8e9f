# Loads a model that mlptool exported, on the fastest path that this board has.
import gc
from array import array

PATHS = ("thumb", "viper", "plain")  # to force one, set this before importing a model


def read(file, stamp, *parts):
    # `stamp` is the sum of all the file's items, among which is the model's hash. Parts are (type, length).
    gc.collect()
    arrays = []
    with open(file, "rb") as stream:
        for code, length in parts:
            size = length * (1 if code == "b" else 2)
            try:
                items = array(code, range(length))  # the one way to a large array that makes no copy
            except MemoryError:
                raise MemoryError("%s needs %d bytes in one piece; %d are free" % (file, size, gc.mem_free()))
            arrays.append(items)
            whole = stream.readinto(items) == size
            stamp -= sum(items)
        if stamp or not whole or stream.read(1):
            raise ValueError(file + " is damaged or belongs to another model: copy the export again")
    return arrays


def load_weights(stem, files, layers, scores):
    numbers, weights = read(stem + ".bin", *files["bin"])
    return [
        (shape, numbers, weights, scores if shape is layers[-1] else array("h", range(shape[0]))) for shape in layers
    ]


def load(stem, buffer, scores, limits, files, layers):
    # Returns predict and the name of its path.
    for path in PATHS:
        try:
            engine = __import__("mlp_" + path)
        except (ImportError, SyntaxError, ValueError):  # this firmware lacks that compiler
            continue
        state = engine.load(stem, files, layers, scores)
        if state:
            return bind(engine.run, state, buffer, scores, limits), path
    raise ImportError("mlp_plain.py is missing: copy the export again")


def bind(run, state, buffer, scores, limits):
    count = len(buffer)
    first, second = (bytes, bytearray) if type(buffer) is bytearray else (None, None)
    kind, length = type, len  # found faster here than among the builtins

    def predict(sample):
        if sample is not buffer and (
            (kind(sample) is not first and kind(sample) is not second) or length(sample) != count
        ):
            sample = copy(sample, buffer, limits)
        return run(sample, scores, state)

    return predict


def copy(sample, buffer, limits):
    # The fast paths read raw memory, and MicroPython does not tell what an array's items are.
    if len(sample) != len(buffer):
        raise ValueError("the model takes %d inputs, not %d" % (len(buffer), len(sample)))
    low, high = limits
    place = 0
    for value in sample:
        buffer[place] = low if value < low else high if value > high else value
        place += 1
    return buffer
