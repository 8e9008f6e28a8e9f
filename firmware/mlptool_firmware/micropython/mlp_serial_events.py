# The serial test program's `listen`. A block that comes again is answered again, but counts only once.
from time import ticks_diff, ticks_us

_HASH_MASK = 0x7FFF


class SerialEvents:
    def __init__(self, model, store):
        self.model, self.store, self.number, self.taken = model, store, None, 0
        self.stream = None

    def listen(self, words):
        # Returns the words of the reply, without its tag.
        model = self.model
        try:
            number, place = int(words[0]), int(words[1])
            count = sum([int(word[1:]) if word[0] == "z" else 1 for word in words[2:]])
        except (ValueError, IndexError):
            return "error", "number"
        if count % model.CHANNELS or not 0 < count <= model.STEP * model.CHANNELS:
            return "error", "count"
        if place == 0:
            self.stream, self.number = model.start(), number
            self.taken = self.longest = self.events = 0
            self.checksum = model.RULE_HASH
        if number != self.number or not 0 <= place <= self.taken:
            return "error", "order"
        if place == self.taken:
            del self.stream.blocks[:]
            block = self.stream.block(count // model.CHANNELS)
            cause = self.store(words[2:], block, count)
            if cause:
                return "error", cause
            start = ticks_us()
            event = self.stream.listen(block, model.serial_lessons and model.serial_lessons.lessons)
            self.longest = max(self.longest, ticks_diff(ticks_us(), start))
            self.taken += count
            if event >= 0:
                self.events += 1
                self.checksum = 31 * (31 * self.checksum + self.taken & _HASH_MASK) + event & _HASH_MASK
        return "ok", self.longest, self.events, self.checksum
