# A drawing as places at even distances along the pen's path, and the direction from each to the next.
# It follows features/stages/strokes.py. The scratch space holds each axis's lowest plus highest, and its scale.
REACH = 1023
SCALE_BITS = 18
SHARE_BITS = 10
DIRECTION_BITS = 8
SCALE = 2
OFFSET = 65536  # added to the lowest plus the highest, which is then never negative


def find_sides(inputs: ptr16, points: int, box: ptr32):
    for axis in range(2):
        low = high = inputs[axis]
        for k in range(points):
            value = inputs[2 * k + axis]
            if value < low:
                low = value
            elif value > high:
                high = value
        box[axis] = low + high + OFFSET
        box[SCALE + axis] = high - low


def scaled(inputs: ptr16, k: int, box: ptr32) -> int:
    return (2 * inputs[k] + OFFSET - box[k & 1]) * box[SCALE + (k & 1)] >> SCALE_BITS


def length(inputs: ptr16, k: int, box: ptr32) -> int:
    # Of the line from the point at k to the next.
    longer = shorter = 0
    for axis in range(2):
        start = (2 * inputs[k + axis] + OFFSET - box[axis]) * box[SCALE + axis] >> SCALE_BITS
        end = (2 * inputs[k + axis + 2] + OFFSET - box[axis]) * box[SCALE + axis] >> SCALE_BITS
        shorter = end - start if end > start else start - end
        if shorter > longer:
            start = longer
            longer = shorter
            shorter = start
    aslant = longer - (longer >> 3) + (shorter >> 1)
    return longer if longer > aslant else aslant


def run(stage, inputs, outputs, scratch):
    gaps = stage.places - 1
    find_sides(inputs, stage.points, scratch)
    longer = max(scratch[SCALE], scratch[SCALE + 1])
    for axis in range(2):
        scratch[SCALE + axis] = (2 * REACH << SCALE_BITS) // max(scratch[SCALE + axis] + longer, 1)
    total = 0
    for k in range(stage.points - 1):
        total += length(inputs, 2 * k, scratch)

    # Distances count 1 / gaps. `ahead` is that from the start of the present line to the next place.
    line = ahead = 0
    span = length(inputs, 0, scratch) * gaps
    for place in range(stage.places):
        while span < ahead:
            ahead -= span
            line += 2
            span = length(inputs, line, scratch) * gaps
        share = (ahead << SHARE_BITS) // max(span, 1)
        for axis in range(2):
            start = scaled(inputs, line + axis, scratch)
            move = scaled(inputs, line + axis + 2, scratch) - start
            outputs[2 * place + axis] = start + (move * share >> SHARE_BITS)
        ahead += total

    gain = (gaps << DIRECTION_BITS + SHARE_BITS) // (total + gaps)
    for k in range(2 * gaps):
        outputs[2 * stage.places + k] = (outputs[k + 2] - outputs[k]) * gain >> SHARE_BITS
