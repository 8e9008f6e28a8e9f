# One more cluster for an anomaly model. It follows OnlineCluster in program/learning.py.
from mlp_distance import NORMAL_SCORE, deviation, excess_of, lead
from mlp_lessons import HEADER, saturated

_LONGEST_MEMORY = 128
_USUAL_DEVIATION = 13
_LARGEST_DEVIATION = 48
_GAIN_RATE_BITS = 4
_FASTEST_GAIN_BITS = 2
# After the count, each input has its centre, the centre's fraction, and its gain.
_FRACTION = 1
_GAIN = 2
_FIELDS = 3


def answer(stage, data, look, scores):
    scores[0] = look[0]
    scores[1] = look[1]
    if data[HEADER] > 0:
        distance = 0
        for i in range(stage.count):
            at = HEADER + 1 + _FIELDS * i
            size = deviation(stage, look[2 + i], data[at], data[at + _GAIN])
            distance += size * size
        scores[1] = min(look[1], NORMAL_SCORE + lead(stage, excess_of(stage, distance)))


def teach(lessons, label):
    stage, data, look = lessons.rule, lessons.data, lessons.look
    if look[1] <= look[0]:
        return
    count, memory_bits = min(data[HEADER] + 1, _LONGEST_MEMORY), 0
    while count >> memory_bits + 1:
        memory_bits += 1
    shift = _GAIN_RATE_BITS + max(memory_bits, _FASTEST_GAIN_BITS)
    lessons.change(0, count)
    for i in range(stage.count):
        at = 1 + _FIELDS * i
        centre, gain = data[HEADER + at], data[HEADER + at + _GAIN]
        widest = min([stage.gains[cluster * stage.count + i] for cluster in range(stage.clusters - stage.avoided)])
        size = min(abs(deviation(stage, look[2 + i], centre, gain)), _LARGEST_DEVIATION)
        gain += gain * (_USUAL_DEVIATION - size) + (1 << shift - 1) >> shift
        owed = look[2 + i] - centre + data[HEADER + at + _FRACTION]
        lessons.change(at, saturated(centre + (owed >> memory_bits)))
        lessons.change(at + _FRACTION, owed & (1 << memory_bits) - 1)
        lessons.change(at + _GAIN, widest if count == 1 else min(max(gain, 1), widest))
