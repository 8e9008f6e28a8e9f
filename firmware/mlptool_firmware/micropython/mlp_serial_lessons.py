# The serial test program's lessons. They are numbered from 1, so one that comes again counts only once.
from time import ticks_diff, ticks_us


class SerialLessons:
    def __init__(self, model):
        self.lessons, self.count, self.has_look = model.lessons(), 0, False

    def answer(self):
        self.has_look = True
        return self.lessons.answer()

    def teach(self, words):
        # Returns the words of the reply, without its tag.
        start = ticks_us()
        try:
            number, label = [int(word) for word in words]
        except ValueError:
            return "error", "count" if len(words) != 2 else "number"
        if number == 0:
            self.lessons.reset()
        elif number != self.count:
            if number != self.count + 1 or not self.has_look or not 0 <= label < self.lessons.labels:
                return "error", "lesson"
            self.lessons.teach(label)
        self.count = number
        return "ok", ticks_diff(ticks_us(), start), -1
