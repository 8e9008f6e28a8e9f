# A few numbers that sum up each channel of a window. It follows features/stages/statistics.py.
# A sum has at most 2 ** 14 terms, each below 2 ** 16, so it stays a small integer.
_LOG_BITS = 6

# Places in `scratch`, where the loops leave further results.
_LOW = 0
_HIGH = 1
_EXCESS = 0
_JERK = 1
_CROSSINGS = 2
_RISES = 3


# Each loop goes from a channel's reading at `at` to that at `last`. A range with a step would allocate.
def survey(inputs: ptr16, at: int, last: int, stride: int, scratch: ptr32) -> int:
    low = high = inputs[at]
    total = 0
    while at <= last:
        value = inputs[at]
        total += value
        if value < low:
            low = value
        elif value > high:
            high = value
        at += stride
    scratch[_LOW] = low
    scratch[_HIGH] = high
    return total


def follow(inputs: ptr16, at: int, last: int, stride: int, mean: int, scratch: ptr32):
    before = inputs[at]
    excess = jerk = crossings = rises = 0
    while at <= last:
        value = inputs[at]
        if value > mean:
            excess += value - mean
            if before <= mean:
                crossings += 1
        elif before > mean:
            crossings += 1
        if value > before:
            jerk += value - before
            rises += 1
        else:
            jerk += before - value
        before = value
        at += stride
    scratch[_EXCESS] = excess
    scratch[_JERK] = jerk
    scratch[_CROSSINGS] = crossings
    scratch[_RISES] = rises


def agreement(inputs: ptr16, at: int, last: int, stride: int, mean: int, back: int, its_mean: int) -> int:
    count = 0
    while at <= last:
        if (mean - inputs[at]) ^ (its_mean - inputs[at - back]) >= 0:  # both are above their means, or neither is
            count += 1
        at += stride
    return count


def logarithm(amount: int) -> int:
    # Of 1 + amount, to base 2, and straight between powers of two: the top bit's place, then the bits after it.
    amount += 1
    top = _LOG_BITS
    while amount < 1 << _LOG_BITS:
        amount <<= 1
        top -= 1
    while amount >= 2 << _LOG_BITS:
        amount >>= 1
        top += 1
    return ((top - 1) << _LOG_BITS) + amount


def run(stage, inputs, outputs, scratch):
    stride = stage.stride
    at = mean = mean_before = 0
    for channel in range(stage.channels):
        last = channel + (stage.readings - 1) * stride
        mean_two_before = mean_before
        mean_before = mean
        mean = survey(inputs, channel, last, stride, scratch) // stage.readings
        if stage.levels:
            outputs[at] = mean
            outputs[at + 1] = scratch[_LOW]
            outputs[at + 2] = scratch[_HIGH]
            at += 3
        outputs[at] = logarithm(scratch[_HIGH] - mean)
        outputs[at + 1] = logarithm(mean - scratch[_LOW])
        follow(inputs, channel, last, stride, mean, scratch)
        outputs[at + 2] = logarithm(scratch[_EXCESS])
        outputs[at + 3] = logarithm(scratch[_JERK])
        outputs[at + 4] = scratch[_CROSSINGS]
        outputs[at + 5] = scratch[_RISES]
        at += 6
        for back in range(min(channel, 2), 0, -1):
            its_mean = mean_before if back == 1 else mean_two_before
            outputs[at] = agreement(inputs, channel, last, stride, mean, back, its_mean)
            at += 1
        length = stride << stage.slice_bits
        for left in range(stage.slices, 0, -1):
            end = last - (left - 1) * length
            height = survey(inputs, end - length + stride, end, stride, scratch) >> stage.slice_bits
            outputs[at] = min(max(height - mean, -32768), 32767)
            at += 1
