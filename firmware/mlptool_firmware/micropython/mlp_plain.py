# The forward pass in plain Python. No value leaves the 31-bit integers, so nothing is allocated.
from mlp_runtime import load_weights as load  # noqa: F401


def run(values, scores, layers):
    for shape, numbers, weights, outputs in layers:
        layer(values, shape, numbers, weights, outputs)
        values = outputs
    best = 0
    for j in range(len(scores)):
        if scores[j] > scores[best]:
            best = j
    return best


def layer(values, shape, numbers, w, outputs):
    count, bits, start, stride, least, most, n, gains, gain_shift, shift, low, high, table, fraction, _ = shape
    for j in range(count):
        if not j & 3:  # four sums at a time, over the inputs that are not zero
            a = (numbers[n + 1] << 15) + numbers[n]
            b = (numbers[n + 3] << 15) + numbers[n + 2]
            c = (numbers[n + 5] << 15) + numbers[n + 4]
            d = (numbers[n + 7] << 15) + numbers[n + 6]
            n += 8
            two = j + 1 < count
            three = j + 2 < count
            four = j + 3 < count
            k = start + (j >> 1 if bits == 4 else j)
            for v in values:
                if v:
                    if v > most:
                        v = most
                    elif v < least:
                        v = least
                    if bits == 4:
                        v <<= 4
                        a += ((w[k] & 15) - 8) * v
                        b += (w[k] >> 4) * v
                        if three:
                            c += ((w[k + 1] & 15) - 8) * v
                            d += (w[k + 1] >> 4) * v
                    else:
                        a += w[k] * v
                        if two:
                            b += w[k + 1] * v
                        if three:
                            c += w[k + 2] * v
                        if four:
                            d += w[k + 3] * v
                k += stride
        v = ((a >> gain_shift) * numbers[gains + j] if gains else a) >> shift
        a = b
        b = c
        c = d
        v = low if v < low else high if v > high else v
        if table:
            k = table + (v >> fraction)
            v = numbers[k] + ((numbers[k + 1] - numbers[k]) * (v & ((1 << fraction) - 1)) >> fraction)
        outputs[j] = v
