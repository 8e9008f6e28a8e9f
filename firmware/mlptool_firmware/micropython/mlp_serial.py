# The serial test program: it answers `mlptool test`, `recall` and `draw`. Ctrl-C leads back to the prompt.
import sys
from array import array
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


PROTOCOL_VERSION = 2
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


def store(words, buffer, count):
    # Returns the cause if the words are not so many inputs.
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
    return None if place == count else "count"


def result(model, best):
    # The class and the scores, with what has been learned.
    return (model.serial_lessons.answer() if model.serial_lessons else best,) + tuple(model.scores)


class Parts:
    # Takes a sample in parts, through a stream. A part that comes again is answered again, but counts only once.
    def __init__(self, model):
        self.model, self.sample, self.taken = model, None, 0
        self.numbers = array("h", range(model.PART))

    def answer(self, tag, words):
        try:
            sample, place = int(words[0]), int(words[1])
        except (ValueError, IndexError):
            return send("error", tag, "number")
        model = self.model
        count = min(model.PART, len(model.input) - place)
        cause = store(words[2:], self.numbers, count)
        if not cause and place == 0:
            self.stream, self.sample, self.taken, self.elapsed = model.start(), sample, 0, 0
        if cause or sample != self.sample or not 0 <= place <= self.taken:
            return send("error", tag, cause or "order")
        if place == self.taken:
            start = ticks_us()
            for at in range(0, count, model.CHANNELS):
                self.best = self.stream.push(self.numbers[at : at + model.CHANNELS])
            self.elapsed += ticks_diff(ticks_us(), start)
            self.taken += count
        if place + count < len(model.input):
            return send("ok", tag, self.elapsed, -1)
        return send("ok", tag, self.elapsed, *result(model, self.best))


def answer(model, parts, events, line):
    halves = line.split("*", 1)
    text = halves[0]
    tag = checksum(text)
    words = text.replace(",", " ").split()
    if len(halves) > 1 and halves[1].upper() != tag:
        cause = "checksum"
    elif words[:1] == ["hello"]:
        return greet(model, tag)
    elif parts and words[:1] == ["part"]:
        return parts.answer(tag, words[1:])
    elif events and words[:1] == ["listen"]:
        word, *numbers = events.listen(words[1:])
        return send(word, tag, *numbers)
    elif words[:1] == ["teach"] and model.serial_lessons:
        word, *numbers = model.serial_lessons.teach(words[1:])
        return send(word, tag, *numbers)
    else:
        cause = store(words[1:], model.input, len(model.input)) if words[:1] == ["run"] else "command"
    if cause:
        return send("error", tag, cause)
    start = ticks_us()
    best = model.predict(model.input)
    elapsed = ticks_diff(ticks_us(), start)
    return send("ok", tag, elapsed, *result(model, best))


def serve(name="model", model_hash=None):
    # A model that is loaded already is used as it is, unless it is not the one that `model_hash` asks for.
    if name in sys.modules and model_hash and getattr(sys.modules[name], "HASH", None) != model_hash:
        del sys.modules[name]
    model = __import__(name)
    parts = Parts(model) if "PART" in dir(model) else None
    events = "RULE_HASH" in dir(model) and model.unpack("mlp_serial_events").SerialEvents(model, store)
    if "serial_lessons" not in dir(model):  # in the model, its lessons outlast a new start of this server
        model.serial_lessons = "lessons" in dir(model) and model.unpack("mlp_serial_lessons").SerialLessons(model)
    greet(model, "00000000")
    pieces = []  # of the request that is arriving
    try:
        while True:
            try:
                line = sys.stdin.readline()
            except UnicodeError:
                line = "?"
            if not line or "\x03" in line:
                return
            line = line.rstrip("\r\n")
            if line.endswith("+"):
                pieces.append(line[:-1])
                print("more")
                continue
            line, pieces = "".join(pieces) + line, []
            if line.strip():
                answer(model, parts, events, line)
    except KeyboardInterrupt:
        pass
