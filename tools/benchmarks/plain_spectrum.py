"""The same spectrum as textbook C, behind the model.h that `measure` calls."""

from plain_peer import HEADER

from mlptool_export.emit import c_text
from mlptool_export.emit.c_runtime import amalgamate
from mlptool_trainer.features.stages.spectrum import HANN_LOSS, HANN_TOP, SpectrumStage

# A real FFT in place, with tables for the window, the order and the twiddles, and every size a constant.
PLAIN = """
typedef struct { int16_t re, im; } point_t;
static inline int top_bit(uint32_t value) {
#if defined(__ARM_FEATURE_CLZ) || defined(__AVR__)
    return 31 - __builtin_clzl(value);
#else
    int top = 0;
    for (int bits = 16; bits; bits >>= 1) if (value >> bits) value >>= bits, top += bits;
    return top;
#endif
}
static inline void butterfly(point_t *a, point_t *b, int cosine, int sine) {
    const int re = (a->re >> 1) - (int)(((int32_t)b->re * cosine + (int32_t)b->im * sine) >> 16);
    const int im = (a->im >> 1) - (int)(((int32_t)b->im * cosine - (int32_t)b->re * sine) >> 16);
    *a = (point_t){a->re - re, a->im - im};
    *b = (point_t){re, im};
}
static void spectrum(const int16_t *x, int16_t *levels) {
    static point_t z[N / 2];
    static int32_t powers[N / 2 + 1];
    int32_t total = 0;
    int low = x[0], high = x[0];
    for (int n = 0; n < N; n++) {
        const int reading = x[n * CHANNELS];
        total += reading;
        if (reading < low) low = reading;
        if (reading > high) high = reading;
    }
    const int32_t mean = total >> BITS;
    const int shift = 15 - top_bit((high - mean) | (mean + 1 - low));
    const int32_t gain = (int32_t)1 << shift, offset = mean * gain + ((total & (N - 1)) << shift >> BITS);
    for (int k = 0; k < N / 4; k++) {
        int16_t *const place = &z[MLP_READ_16(places + k)].re;
        for (int part = 0; part < 2; part++) {
            const int n = 2 * k + part, weight = MLP_READ_16(hann + n);
            const int32_t early = (x[n * CHANNELS] * gain - offset) * weight;
            const int32_t late = (x[(n + N / 2) * CHANNELS] * gain - offset) * (HANN_TOP - weight);
            place[part] = (early + late) >> 16;
            place[2 + part] = (early - late) >> 16;
        }
    }
    for (int gap = 1, stride = N / 2; gap < N / 4; gap *= 2, stride /= 2)
        for (int k = 0; k < gap; k++) {
            const int cosine = MLP_READ_16(twiddles + k * stride), sine = MLP_READ_16(twiddles + k * stride + 1);
            for (int a = k; a < N / 2; a += 4 * gap) {
                butterfly(z + a, z + a + 2 * gap, cosine, sine);
                butterfly(z + a + gap, z + a + 3 * gap, -sine, cosine);
            }
        }
    for (int k = 0; k <= N / 4; k++) {
        const point_t a = z[k], b = z[-k & (N / 2 - 1)];
        point_t even = {((int32_t)a.re + b.re) >> 1, ((int32_t)a.im - b.im) >> 1};
        point_t odd = {((int32_t)a.re - b.re) >> 1, ((int32_t)a.im + b.im) >> 1};
        butterfly(&even, &odd, -MLP_READ_16(twiddles + 2 * k + 1), MLP_READ_16(twiddles + 2 * k));
        powers[k] = (int32_t)even.re * even.re + (int32_t)even.im * even.im;
        powers[N / 2 - k] = (int32_t)odd.re * odd.re + (int32_t)odd.im * odd.im;
    }
    for (int band = 0; band < BANDS; band++) {
        uint32_t power = 1;
        for (int k = MLP_READ_16(edges + band), end = MLP_READ_16(edges + band + 1); k < end; k++) power += powers[k];
        const int top = top_bit(power), fraction = power << (31 - top) >> 23 & 255;
        const int steps = (fraction + ((fraction * (256 - fraction) >> 4) * 11 >> 9) + 8) >> 4;
        const int level = 16 * top + steps + 32 * (BITS - 1 - shift) + HANN_LOSS;
        levels[band] = level < 0 ? 0 : level;
    }
}
int model_predict(const int16_t *input, int16_t *scores) {
    for (int channel = 0; channel < CHANNELS; channel++) spectrum(input + channel, scores + channel * BANDS);
    int best = 0;
    for (int o = 1; o < MODEL_OUTPUTS; o++) if (scores[o] > scores[best]) best = o;
    return best;
}
"""


def plain_spectrum(stage: SpectrumStage) -> dict[str, str]:
    sizes = {"N": stage.frame, "BITS": stage.frame_bits, "CHANNELS": stage.channels, "BANDS": stage.bands}
    sizes |= {"HANN_TOP": HANN_TOP, "HANN_LOSS": HANN_LOSS}
    lines = ['#include "model.h"', '#include "mlp_support.h"']
    lines += [f"#define {name} {value}" for name, value in sizes.items()]
    lines += [
        f"static const int16_t {name}[] MLP_FLASH = {{{c_text.integers(getattr(stage, name))}}};"
        for name in ("edges", "hann", "places", "twiddles")
    ]
    return {
        "model.h": HEADER.format(inputs=stage.inputs, outputs=stage.outputs, input_type="int16_t"),
        "model.c": amalgamate("\n".join(lines) + PLAIN),
    }
