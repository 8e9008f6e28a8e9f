# The serial test program: it answers `mlptool test`, `recall` and `draw`. Ctrl-C leads back to the prompt.
import sys
from time import ticks_diff, ticks_us

try:
    from binascii import crc32
except ImportError:

    def crc32(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ (0xEDB88320 if crc & 1 else 0)
        return crc ^ 0xFFFFFFFF


PROTOCOL_VERSION = 1
RECEIVE_BUFFER = 63  # half of the smallest among the ports


def checksum(text):
    return "%08X" % (crc32(text.encode()) & 0xFFFFFFFF)


def send(*words):
    text = " ".join([str(word) for word in words])
    print(text + "*" + checksum(text))


def greet(model, tag):
    send(
        "mlptool",
        tag,
        PROTOCOL_VERSION,
        model.HASH,
        len(model.input),
        len(model.scores),
        RECEIVE_BUFFER,
        "micropython-" + model.path,
    )


def store(words, buffer):
    # Returns the cause if the words are not one sample.
    place = 0
    for word in words:
        try:
            repeats, value = (int(word[1:]), 0) if word[0] == "z" else (1, int(word))
            if repeats < 0:
                return "number"
            for _ in range(repeats):
                buffer[place] = value
                if buffer[place] != value:
                    return "number"
                place += 1
        except (ValueError, OverflowError):
            return "number"
        except IndexError:
            return "count"
    return None if place == len(buffer) else "count"


def answer(model, line):
    parts = line.split("*", 1)
    text = parts[0]
    tag = checksum(text)
    words = text.replace(",", " ").split()
    if len(parts) > 1 and parts[1].upper() != tag:
        cause = "checksum"
    elif words[:1] == ["hello"]:
        return greet(model, tag)
    else:
        cause = store(words[1:], model.input) if words[:1] == ["run"] else "command"
    if cause:
        return send("error", tag, cause)
    start = ticks_us()
    best = model.predict(model.input)
    elapsed = ticks_diff(ticks_us(), start)
    return send("ok", tag, elapsed, best, *model.scores)


def serve(name="model", model_hash=None):
    # A model that is loaded already is used as it is, unless it is not the one that `model_hash` asks for.
    if name in sys.modules and model_hash and getattr(sys.modules[name], "HASH", None) != model_hash:
        del sys.modules[name]
    model = __import__(name)
    greet(model, "00000000")
    try:
        while True:
            try:
                line = sys.stdin.readline()
            except UnicodeError:
                line = "?"
            if not line or "\x03" in line:
                return
            if line.strip():
                answer(model, line.rstrip("\r\n"))
    except KeyboardInterrupt:
        pass
