# The forward pass for the viper compiler. Its pointers load unsigned, so each load is sign-extended by hand.
# A last group of fewer than four outputs reads on into the next row, and those sums are dropped.
import micropython
from mlp_runtime import load_weights as load  # noqa: F401


def run(values, scores, layers):
    for state in layers:
        best = layer(values, len(values), state)
        values = state[3]
    return best


@micropython.viper
def layer(values, inputs: int, state) -> int:
    k = 0  # the first three locals get registers
    v = 0
    i = 0
    shape = state[0]
    numbers = ptr16(state[1])
    w16 = ptr16(state[2])
    w8 = ptr8(state[2])
    outputs = ptr16(state[3])
    x16 = ptr16(values)
    x8 = ptr8(values)
    count = int(shape[0])
    bits = int(shape[1])
    start = int(shape[2])
    stride = int(shape[3])
    least = int(shape[4])
    most = int(shape[5])
    n = int(shape[6])
    gains = int(shape[7])
    gain_shift = int(shape[8])
    shift = int(shape[9])
    low = int(shape[10])
    high = int(shape[11])
    table = int(shape[12])
    fraction = int(shape[13])
    byte_inputs = int(shape[14])
    a = b = c = d = best = 0
    highest = -32769
    for j in range(count):
        if j & 3 == 0:
            a = b = c = d = i = 0
            k = start + j
            if bits == 4:
                k = start + (j >> 1)
            while i < inputs:
                if byte_inputs:
                    v = x8[i]
                else:
                    v = (x16[i] ^ 32768) - 32768
                if v:
                    if v > most:
                        v = most
                    elif v < least:
                        v = least
                    if bits == 16:
                        a += ((w16[k] ^ 32768) - 32768) * v
                        b += ((w16[k + 1] ^ 32768) - 32768) * v
                        c += ((w16[k + 2] ^ 32768) - 32768) * v
                        d += ((w16[k + 3] ^ 32768) - 32768) * v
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
                k += stride
                i += 1
        v = a + (((numbers[n + 1] ^ 32768) - 32768) << 15) + numbers[n]
        a = b
        b = c
        c = d
        n += 2
        if gains:
            v = (v >> gain_shift) * ((numbers[gains + j] ^ 32768) - 32768)
        v >>= shift
        if v < low:
            v = low
        elif v > high:
            v = high
        if table:
            k = table + (v >> fraction)
            i = numbers[k] ^ 32768
            v = i - 32768 + (((numbers[k + 1] ^ 32768) - i) * (v & ((1 << fraction) - 1)) >> fraction)
        outputs[j] = v
        if v > highest:
            highest = v
            best = j
    return best
