# The forward pass for the viper compiler. Its pointers load unsigned, so each load is sign-extended by hand.
# A last group of fewer than four outputs reads on into the next row, and those sums are dropped.
@micropython.viper
def run(values, state) -> int:
    k = v = i = index = 0
    data = ptr16(state[0])
    w = ptr16(state[1])
    w8 = ptr8(state[1])
    for args, items in state[2]:
        length = int(len(values))
        x = ptr16(values)
        x8 = ptr8(values)
        dest = ptr16(items)
        values = items
        count = int(args[0])
        bits = int(args[1])
        start = int(args[2])
        step = int(args[3])
        min = int(args[4])
        max = int(args[5])
        n = int(args[6])
        gains = int(args[7])
        gain_shift = int(args[8])
        shift = int(args[9])
        lower = int(args[10])
        upper = int(args[11])
        table = int(args[12])
        fraction = int(args[13])
        is_bytes = int(args[14])
        a = b = c = d = index = 0
        value = -32769
        for j in range(count):
            if j & 3 == 0:
                a = b = c = d = i = 0
                k = start + j
                if bits == 4:
                    k = start + (j >> 1)
                while i < length:
                    if is_bytes:
                        v = x8[i]
                    else:
                        v = (x[i] ^ 32768) - 32768
                    if v:
                        if max:
                            if v > max:
                                v = max
                            elif v < min:
                                v = min
                        if bits == 16:
                            a += ((w[k] ^ 32768) - 32768) * v
                            b += ((w[k + 1] ^ 32768) - 32768) * v
                            c += ((w[k + 2] ^ 32768) - 32768) * v
                            d += ((w[k + 3] ^ 32768) - 32768) * v
                        elif bits == 8:
                            a += ((w8[k] ^ 128) - 128) * v
                            b += ((w8[k + 1] ^ 128) - 128) * v
                            c += ((w8[k + 2] ^ 128) - 128) * v
                            d += ((w8[k + 3] ^ 128) - 128) * v
                        else:
                            a += (((w8[k] & 15) << 4) - 128) * v
                            b += (((w8[k] & 240) ^ 128) - 128) * v
                            c += (((w8[k + 1] & 15) << 4) - 128) * v
                            d += (((w8[k + 1] & 240) ^ 128) - 128) * v
                    k += step
                    i += 1
            v = a + (((data[n + 1] ^ 32768) - 32768) << 15) + data[n]
            a = b
            b = c
            c = d
            n += 2
            if gains:
                v = (v >> gain_shift) * ((data[gains + j] ^ 32768) - 32768)
            v >>= shift
            if v < lower:
                v = lower
            elif v > upper:
                v = upper
            if table:
                k = table + (v >> fraction)
                i = data[k] ^ 32768
                v = i - 32768 + (((data[k + 1] ^ 32768) - i) * (v & ((1 << fraction) - 1)) >> fraction)
            dest[j] = v
            if v > value:
                value = v
                index = j
    return index
