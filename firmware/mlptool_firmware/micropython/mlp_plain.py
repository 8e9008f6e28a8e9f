# The forward pass in plain Python. No value leaves the 31-bit integers, so nothing is allocated.
def run(values, state):
    data, w, items = state
    for args, dest in items:
        count, bits, start, step, min, max, n, gains, gain_shift, shift, lower, upper, table, fraction, v = args
        for j in range(count):
            if not j & 3:  # four sums at a time, over the inputs that are not zero
                a = (data[n + 1] << 15) + data[n]
                b = (data[n + 3] << 15) + data[n + 2]
                c = (data[n + 5] << 15) + data[n + 4]
                d = (data[n + 7] << 15) + data[n + 6]
                n += 8
                end = count - j
                all = end > 3 and bits > 4
                k = start + (j >> 1 if bits == 4 else j)
                for v in values:
                    if v:
                        if max:
                            v = min if v < min else max if v > max else v
                        if all:
                            a += w[k] * v
                            b += w[k + 1] * v
                            c += w[k + 2] * v
                            d += w[k + 3] * v
                        elif bits == 4:
                            v <<= 4
                            a += ((w[k] & 15) - 8) * v
                            b += (w[k] >> 4) * v
                            if end > 2:
                                c += ((w[k + 1] & 15) - 8) * v
                                d += (w[k + 1] >> 4) * v
                        else:
                            a += w[k] * v
                            if end > 1:
                                b += w[k + 1] * v
                            if end > 2:
                                c += w[k + 2] * v
                    k += step
            v = ((a >> gain_shift) * data[gains + j] if gains else a) >> shift
            a = b
            b = c
            c = d
            v = lower if v < lower else upper if v > upper else v
            if table:
                k = table + (v >> fraction)
                v = data[k] + ((data[k + 1] - data[k]) * (v & ((1 << fraction) - 1)) >> fraction)
            dest[j] = v
        values = dest
    index = 0
    for j in range(count):
        if values[j] > values[index]:
            index = j
    return index
