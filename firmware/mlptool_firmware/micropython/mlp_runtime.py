# Loads a model that mlptool exported, on the fastest path that this board has.
# Every new name costs RAM for good, so this module and the paths prefer built-in ones, and it unloads itself.
import gc
import sys
from array import array


def read(file, key):
    # A file starts with 64 characters: the model's hash, the sum of all items, and each array's type and length.
    gc.collect()
    items = []
    with open(file, "rb") as f:
        args = f.read(64).split()
        if len(args) > 3 and args[0] == bytes(key, "utf-8"):
            value = int(args[1])
            for i in range(2, len(args), 2):
                length = int(args[i + 1])
                n = length * (1 if args[i] == b"b" else 2)
                try:
                    items.append(
                        array(chr(args[i][0]), range(length))
                    )  # the one way to a large array that makes no copy
                except MemoryError:
                    raise MemoryError("%s needs %d bytes in one piece; %d are free" % (file, n, gc.mem_free()))
                n -= f.readinto(items[-1])
                value -= sum(items[-1])
            if not (value or n or f.read(1)):
                return items
    raise ValueError(file + " is damaged or belongs to another model: copy the export again")


def load(file, key, scores, *args):
    # `args` describe the layers. Returns the path's name, its run(sample, state), and that state.
    getattr(sys, "modules", {}).pop(__name__, None)
    for path in ("thumb", "viper", "plain")[sys.platform == "linux" :]:  # Linux never runs on a Cortex-M
        try:
            module = __import__("mlp_" + path)
        except (ImportError, SyntaxError, ValueError):  # this firmware lacks that compiler
            if path == "plain":
                raise
            continue
        if path != "thumb":
            items = [array("h", range(data[0])) for data in args[:-1]] + [scores]
            return path, module.run, read(file + ".bin", key) + [tuple(zip(args, items))]
        for name in module.cores():
            try:
                return path, module.run, module.init(read(file + "." + name, key)[0], scores)
            except (OSError, MemoryError):  # it is not there, or the weights alone may still fit
                pass
