# Loads a model that mlptool exported, on the fastest path that this board has. `model` holds its module's globals.
import gc
import sys
from array import array


def read(model, name, file=".bin"):
    # The arrays of one section of the file with this ending, or None. The exporter's `archive` has the format.
    file = model["file"] + file
    with open(file, "rb") as stream:
        while True:
            gc.collect()  # or else garbage splits a small heap into pieces
            header = str(stream.read(96), "utf-8").split()
            if len(header) < 6 or header[0] != model["HASH"]:
                break
            if header[1] == name:
                gc.collect()
                arrays = []
                total = int(header[3])
                for i in range(4, len(header), 2):
                    length = int(header[i + 1])
                    size = length << "bhi".find(header[i])  # their items have 1, 2 and 4 bytes
                    try:
                        # Filling it from a range is the one way to a large array that makes no copy.
                        arrays.append(array(header[i], range(length)))
                    except MemoryError:
                        raise MemoryError("%s needs %d bytes in one piece; %d are free" % (file, size, gc.mem_free()))
                    size -= stream.readinto(arrays[-1])
                    total -= sum(arrays[-1])
                if total or size or (not int(header[2]) and stream.read(1)):
                    break
                return arrays
            if not int(header[2]):
                return None
            for _ in range(int(header[2])):  # the micro:bit cannot seek
                stream.read(96)
    raise ValueError(file + " is damaged or belongs to another model: copy the export again")


def compiled(name, find=__import__):
    # A module of machine code, or None: the firmware may lack its compiler, or a part of that, or room for the code.
    try:
        return find(name)
    except (ImportError, SyntaxError, ValueError, MemoryError, RuntimeError):  # NotImplementedError is one too
        getattr(sys, "modules", {}).pop(name, None)  # older firmware keeps the half-made module


def load(model, scores, find=__import__):
    # Returns the path's name, its run(inputs, state), and that state. For viper and plain, the state is the layers'
    # records, their numbers, their weights, and an array for each layer's outputs. `find` gets mlp_plain.
    getattr(sys, "modules", {}).pop(__name__, None)  # so that this module's RAM is freed afterwards
    for path in ("thumb", "viper", "plain")[sys.platform == "linux" :]:  # Linux never runs on a Cortex-M
        module = find("mlp_plain") if path == "plain" else compiled("mlp_" + path)
        if not module:
            continue
        if path != "thumb":
            state = read(model, "layers") + [[scores]]
            for i in range(RECORD.OUTPUTS, len(state[0]) - RECORD.LENGTH, RECORD.LENGTH):  # the hidden layers
                state[3].insert(-1, array("h", range(state[0][i])))
            return path, module.run, state
        for name in module.cores():
            try:
                arrays = read(model, name)
                if arrays:
                    return path, module.run, module.init(arrays[0], scores)
            except MemoryError:  # the weights alone may still fit
                pass
