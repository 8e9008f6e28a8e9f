# Takes a signal one reading at a time. It follows model_push of the C export, which the Thumb path calls instead.
from array import array


class Stream:
    # `model` holds the module's globals, and the numbers are those of the exporter's StreamShape.
    def __init__(self, model, kept, hop, first_hop, hops_in_window, state_bytes):
        self.run, self.state, self.channels = model["run"], model["state"], model["CHANNELS"]
        self.kept, self.hop, self.hops_in_step = kept, hop, model["STEP"] // hop
        self.filled, self.hops_left = kept - first_hop, hops_in_window
        self.lower, self.upper = model["INPUT_RANGE"]
        self.in_c = model["path"] == "thumb"
        self.move = model["unpack"]("mlp_move")
        self.buffers = hasattr(self.state, "sliding") and self.state.stream_buffers()  # of an mlp_stages.Program
        if self.buffers:
            self.readings = self.buffers[0]
        else:
            length = (1 if self.in_c else kept) * self.channels
            self.readings = bytearray(length) if type(model["input"]) is bytearray else array("h", range(length))
        if self.in_c:
            # The compiled code takes a third word for a stream's address, and no reading for the start. The stream
            # begins with the count of the readings that it is given.
            self.memory = array("i", range(state_bytes // 4 + 2))
            self.state = array("i", (self.state[0], self.state[1], __import__("mlp_thumb").address(self.memory)))
            self.run(0, self.state)

    def push(self, reading):
        # Returns -1 until a window is full. Then, and every STEP readings, it gives what predict would.
        if len(reading) != self.channels:
            raise ValueError("a reading has %d numbers, not %d" % (self.channels, len(reading)))
        return self.take(reading, False)

    def take(self, values, is_alike):
        # Whole readings, as many at a time as there is room for. `is_alike` says that they have the stream's own type.
        best = -1
        first = 0
        while first < len(values):
            at = 0 if self.in_c else self.filled * self.channels
            count = min(len(values) - first, (0 if at < 0 else len(self.readings)) - at)
            if at >= 0 and is_alike:  # before 0, they lie between two frames
                self.move.copy(values, first, self.readings, at, count)
            elif at >= 0:
                self.move.clamp(values, first, self.readings, at, count, self.lower, self.upper)
            first += count
            if self.in_c:
                self.memory[0] = count // self.channels
                best = max(best, self.run(self.readings, self.state))
            else:
                self.filled += count // self.channels
                if self.filled == self.kept:
                    best = max(best, self.end_hop())
        return best

    def slide(self, values, dropped):
        self.move.copy(values, dropped, values, 0, len(values) - dropped)

    def end_hop(self):
        index = -1
        buffers = self.buffers
        self.hops_left -= 1
        for operation in self.state.sliding if buffers else ():
            frames = operation.frames
            if not self.hops_left % frames[3] and self.hops_left < frames[2] * frames[3]:  # the next answer needs it
                results = buffers[operation.destination]
                width = len(operation.outputs or results)
                self.slide(results, width)
                start = len(buffers[operation.source]) - len(operation.inputs)
                operation.run(self.state, buffers, start, len(results) - width)
        if not self.hops_left:
            index = self.state.finish(buffers) if buffers else self.run(self.readings, self.state)
            self.hops_left = self.hops_in_step
        self.slide(self.readings, self.hop * self.channels)
        self.filled = self.kept - self.hop
        return index
