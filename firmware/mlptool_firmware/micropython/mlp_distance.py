# How far a sample lies from the training data. It follows program/distance.py.
_DEVIATION_LIMIT = 256
_SLOPE_BITS = 10
NORMAL_SCORE = 1024
_ALL_SCORES = 2  # the network has learned the class `unknown` too


def deviation(stage, value, centre, gain):
    return min(max((value - centre) * gain >> stage.gain_shift, -_DEVIATION_LIMIT), _DEVIATION_LIMIT - 1)


def excess_of(stage, distance):
    return min(distance >> stage.distance_shift, stage.farthest) - stage.threshold


def lead(stage, excess):
    # Of the added score over the best class's.
    return excess * stage.slope >> _SLOPE_BITS


def _distance(inputs, centres: ptr16, gains: ptr16, at: int, count: int, gain_shift: int) -> int:
    # The sum of the squares of what `deviation` gives. The inputs may be bytes.
    distance = 0
    for i in range(count):
        size = (int(inputs[i]) - centres[at + i]) * gains[at + i] >> gain_shift
        if size >= _DEVIATION_LIMIT:
            size = _DEVIATION_LIMIT - 1
        elif size + _DEVIATION_LIMIT < 0:
            size = _DEVIATION_LIMIT
        distance += size * size
    return distance


def excess_from(stage, inputs, cluster):
    count = stage.count
    return excess_of(stage, _distance(inputs, stage.centres, stage.gains, cluster * count, count, stage.gain_shift))


def run(stage, inputs, scores, scratch):
    # `inputs` are the network's. `scores` holds the classes' scores, if there is a network, and gets one more.
    ceiling = 32767 - lead(stage, stage.farthest - stage.threshold)
    best = 0
    for i in range(stage.classes):
        scores[i] = min(scores[i] if stage.network_gives else NORMAL_SCORE, ceiling)
        if scores[i] > scores[best]:
            best = i
    excess = 32767
    for cluster in range(stage.clusters):
        own = excess_from(stage, inputs, best * stage.clusters + cluster)
        excess = min(excess, own) if cluster < stage.clusters - stage.avoided else max(excess, -own)
    least = min(scores[stage.classes], ceiling) if stage.network_gives == _ALL_SCORES else -32768
    scores[stage.classes] = max(scores[best] + lead(stage, excess), least)
