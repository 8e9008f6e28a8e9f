# More clusters for an anomaly model. It follows OnlineCluster in program/learning.py.
from mlp_distance import NORMAL_SCORE, deviation, excess_of, lead
from mlp_lessons import HEADER, saturated

_LONGEST_MEMORY = 128
_USUAL_DEVIATION = 13
_LARGEST_DEVIATION = 48
_GAIN_RATE_BITS = 4
_FASTEST_GAIN_BITS = 2
_NEAR = 2
_YOUNG = 8
_FARTHEST = 0x3FFFFF
# After a cluster's count, each input has its centre, the centre's fraction, and its gain.
_FRACTION = 1
_GAIN = 2
_FIELDS = 3


def distance_from(stage, data, cluster, point, first, stride):
    distance = 0
    for i in range(stage.count):
        at = cluster + 1 + _FIELDS * i
        size = deviation(stage, point[first + stride * i], data[at], data[at + _GAIN])
        distance += size * size
    return distance


def answer(stage, data, look, scores):
    scores[0] = look[0]
    scores[1] = look[1]
    cluster = HEADER
    while cluster < len(data) and data[cluster] > 0:
        excess = excess_of(stage, distance_from(stage, data, cluster, look, 2, 1))
        scores[1] = min(scores[1], NORMAL_SCORE + lead(stage, excess))
        cluster += 1 + _FIELDS * stage.count


def nearest(stage, data, clusters, point, first, stride):
    # Its distance, and its place in the data.
    found = [(distance_from(stage, data, at, point, first, stride) >> stage.distance_shift, at) for at in clusters]
    return min([(_FARTHEST, HEADER)] + found)


def choose_cluster(lessons):
    # The place in the data of the one that takes the lesson. One that is to begin afresh is cleared.
    stage, data = lessons.rule, lessons.data
    length = 1 + _FIELDS * stage.count
    every = range(HEADER, len(data), length)
    used = [at for at in every if data[at] > 0]
    distance, near = nearest(stage, data, used, lessons.look, 2, 1)
    if distance < _NEAR * stage.threshold or len(every) == 1:
        return near
    if len(used) < len(every):
        return every[len(used)]
    losses = []  # a cluster's lessons, times how far it lies from any other
    for at in used:
        others = [other for other in used if other != at]
        losses.append((data[at] * nearest(stage, data, others, data, at + 1, _FIELDS)[0], at))
    loss, cheapest = min(losses)
    if data[near] < _YOUNG and distance // _NEAR <= loss:
        return near
    for i in range(length):
        lessons.change(cheapest - HEADER + i, 0)
    return cheapest


def teach(lessons, label):
    stage, data, look = lessons.rule, lessons.data, lessons.look
    if look[1] <= look[0]:
        return
    first = choose_cluster(lessons) - HEADER
    count, memory_bits = min(data[HEADER + first] + 1, _LONGEST_MEMORY), 0
    while count >> memory_bits + 1:
        memory_bits += 1
    shift = _GAIN_RATE_BITS + max(memory_bits, _FASTEST_GAIN_BITS)
    lessons.change(first, count)
    for i in range(stage.count):
        at = first + 1 + _FIELDS * i
        centre, gain = data[HEADER + at], data[HEADER + at + _GAIN]
        widest = min([stage.gains[cluster * stage.count + i] for cluster in range(stage.clusters - stage.avoided)])
        size = min(abs(deviation(stage, look[2 + i], centre, gain)), _LARGEST_DEVIATION)
        gain += gain * (_USUAL_DEVIATION - size) + (1 << shift - 1) >> shift
        owed = look[2 + i] - centre + data[HEADER + at + _FRACTION]
        lessons.change(at, saturated(centre + (owed >> memory_bits)))
        lessons.change(at + _FRACTION, owed & (1 << memory_bits) - 1)
        lessons.change(at + _GAIN, widest if count == 1 else min(max(gain, 1), widest))
