/* A real FFT on 16-bit points. It follows features/fft.py.
 *
 * A pass's butterflies join points that lie 2 * gap apart. Its twiddles go round half a circle, and the table holds
 * the first quarter: `stride` leads from one of them to the next. */
#ifndef MLP_FFT_H
#define MLP_FFT_H

#include "mlp_centring.h"

#define MLP_HANN_TOP 22672

#if MLP_CORE == MLP_CORE_M0PLUS
#include "mlp_fft_m0plus.h"
#else

/* Two readings and those half a frame later become two points. */
MLP_INLINE void mlp_first_points(const int16_t *readings, int channels, int half, mlp_centring_t centring,
                                 int top, const int16_t *hann, mlp_slot_t *slot) {
    int first[2], second[2], rising[2];
    int32_t sums[2], differences[2];
    MLP_UNROLL(k, 2, {
        /* Both parts are loaded at first, or each in its turn. */
        MLP_UNROLL(part, 2, if (MLP_LOADS_IN_RUNS ? k == 0 : k == part) {
            rising[part % 2] = MLP_READ_16(hann + part);
            first[part % 2] = readings[part * channels], second[part % 2] = readings[part * channels + half];
        });
        if (MLP_LOADS_IN_RUNS) MLP_BARRIER();
        const int32_t early = mlp_weighted(&centring, first[k % 2], rising[k % 2]);
        const int32_t late = mlp_weighted(&centring, second[k % 2], top - rising[k % 2]);
        sums[k % 2] = early + late;
        if (MLP_HAS_DSP) MLP_OPAQUE(sums[k % 2]); /* which is then one multiply-add */
        differences[k % 2] = MLP_HAS_DSP ? (int32_t)((uint32_t)sums[k % 2] - 2 * (uint32_t)late) : early - late;
    });
    mlp_store(slot, mlp_upper_halves(sums[0], sums[1]));
    if (MLP_HAS_DSP) MLP_BARRIER(); /* two stores are faster than a double one */
    mlp_store(slot + 1, mlp_upper_halves(differences[0], differences[1]));
}

/* The Hann window, and the FFT's first pass, which only adds and subtracts the frame's halves. */
MLP_PHASE void mlp_first_pass(const int16_t *readings, mlp_slot_t *slots, int frame_bits, int channels,
                              mlp_centring_t centring, const int16_t *hann, const int16_t *places) {
    const int half = channels << (frame_bits - 1), quarter = 1 << (frame_bits - 2), at_once = 1 + MLP_JOINS_PASSES;
    const int16_t *const end = places + quarter;
    int top = MLP_HANN_TOP;
    if (MLP_LOADS_IN_RUNS) MLP_OPAQUE(top); /* which is too long for an instruction */
    do {
        mlp_slot_t *slot = slots + MLP_READ_16(places);
        MLP_OPAQUE(slot); /* a store with an index takes a cycle more */
        /* With the bits reversed, the next place lies half of the slots further. */
        MLP_UNROLL(k, at_once, {
            mlp_first_points(readings + 2 * k * channels, channels, half, centring, top, hann + 2 * k, slot + k * quarter);
        });
        readings += 2 * at_once * channels;
        hann += 2 * at_once;
        if (MLP_LOADS_IN_RUNS) MLP_BARRIER();
    } while ((places += at_once) != end);
}

#ifdef __AVR__

/* The products take all the registers that can multiply. So there is one twiddle at a time, and `a` is loaded late. */
MLP_PHASE void mlp_fft_pass(mlp_slot_t *slots, int count, int gap, const int16_t *twiddles, int stride) {
    const mlp_slot_t *const last = slots + count - 4 * gap;
    for (mlp_slot_t *const end = slots + gap; slots != end; slots++, twiddles += stride) {
        mlp_point_t twiddle = mlp_twiddle(twiddles);
        for (mlp_slot_t *start = slots;; start += gap, twiddle = mlp_quarter_on(twiddle)) {
            for (mlp_slot_t *first = start, *second = first + 2 * gap;; first += 4 * gap, second += 4 * gap) {
                const mlp_point_t turned = mlp_turned(mlp_load(second), twiddle);
                MLP_BARRIER();
                mlp_point_t a = mlp_load(first), b;
                mlp_join(&a, &b, turned);
                mlp_store(first, a);
                mlp_store(second, b);
                if (first >= last) break;
            }
            if (start != slots) break;
        }
    }
}

#else

MLP_INLINE void mlp_butterfly_at(mlp_slot_t *first, mlp_slot_t *second, mlp_point_t twiddle) {
    mlp_point_t b = mlp_load(second), a = mlp_load(first);
    mlp_butterfly(&a, &b, twiddle);
    mlp_store(first, a);
    mlp_store(second, b);
}

MLP_PHASE void mlp_fft_pass(mlp_slot_t *slots, int count, int gap, const int16_t *twiddles, int stride) {
    mlp_slot_t *const last = slots + count - 3 * gap;
    for (mlp_slot_t *const end = slots + gap; slots != end; slots++, twiddles += stride) {
        const mlp_point_t twiddle = mlp_twiddle(twiddles), further = mlp_quarter_on(twiddle);
        for (mlp_slot_t *a = slots;; a += 3 * gap) {
            mlp_butterfly_at(a, a + 2 * gap, twiddle);
            a += gap;
            MLP_OPAQUE(a); /* one pointer, and not one for each butterfly */
            mlp_butterfly_at(a, a + 2 * gap, further);
            if (a >= last) break;
        }
    }
}

#endif

/* Unmixes two bins, since the spectra of the even and of the odd readings lie mixed in points k and count - k. */
MLP_INLINE void mlp_two_powers(mlp_slot_t *lower, mlp_slot_t *upper, const int16_t *twiddles, uint32_t *sums) {
    mlp_point_t even = mlp_load(lower), odd = mlp_load(upper);
    const mlp_point_t twiddle = mlp_quarter_on(mlp_twiddle(twiddles));
    mlp_unmix(&even, &odd);
    mlp_butterfly(&even, &odd, twiddle);
    lower->word = (int32_t)(sums[0] = mlp_add_power(sums[0], even));
    upper->word = (int32_t)sums[1];
    sums[1] = mlp_add_power(sums[1], odd);
    if (MLP_HAS_DSP) MLP_BARRIER();
}

/* A slot in the lower half gets the power of all bins up to its own, and any other that of all beyond its own. A band
 * then costs one subtraction, however wide it is. Returns the power of the upper half. */
MLP_PHASE uint32_t mlp_fft_powers(mlp_slot_t *slots, int count, const int16_t *twiddles) {
    const int at_once = MLP_HAS_DSP ? 2 : 1;
    mlp_slot_t *lower = slots, *upper = slots + count;
    uint32_t sums[2] = {0, 0};
    upper->word = lower->word;
    for (mlp_slot_t *const end = slots + (count / 2 + 1) / at_once * at_once; lower != end; lower += at_once) {
        MLP_UNROLL(k, at_once, mlp_two_powers(lower + k, upper - k, twiddles + 2 * k, sums));
        upper -= at_once, twiddles += 2 * at_once;
        MLP_OPAQUE(upper);
    }
    if (at_once > 1) mlp_two_powers(lower, upper, twiddles, sums);
    return sums[1];
}

#endif

MLP_INLINE void mlp_four_butterflies(mlp_slot_t *at, int gap, mlp_point_t first, mlp_point_t second) {
    mlp_point_t a = mlp_load(at), b = mlp_load(at + 2 * gap), c = mlp_load(at + 4 * gap), d = mlp_load(at + 6 * gap);
#if MLP_HAS_DSP
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory"); /* the loads stay in one run */
#endif
    mlp_butterfly(&a, &b, first);
    mlp_butterfly(&c, &d, first);
    mlp_butterfly(&a, &c, second);
    mlp_store(at, a);
    mlp_store(at + 4 * gap, c);
    mlp_butterfly(&b, &d, mlp_quarter_on(second));
    mlp_store(at + 2 * gap, b);
    mlp_store(at + 6 * gap, d);
    if (MLP_HAS_DSP) MLP_BARRIER();
}

/* This pass and the next, on four points at once. Each pair of passes has its own copy, in which the offsets are
 * constants. Where butterflies are short, the innermost loop that has two rounds is unrolled. */
MLP_INLINE void mlp_fft_two_passes(mlp_slot_t *slots, int count, int gap, const int16_t *twiddles, int stride) {
    const int groups = count / (8 * gap), groups_at_once = MLP_HAS_DSP && groups > 1 ? 2 : 1;
    const int quarters_at_once = MLP_HAS_DSP && groups == 1 ? 2 : 1;
    const int16_t *halved = twiddles; /* the next pass has twice the twiddles */
    for (mlp_slot_t *const end = slots + gap; slots != end; slots++, twiddles += stride, halved += stride / 2) {
        mlp_point_t first = mlp_twiddle(twiddles);
        for (int quarter = 0; quarter < 2; quarter += quarters_at_once) {
            if (quarters_at_once == 1) MLP_OPAQUE(quarter);
            MLP_UNROLL(next, quarters_at_once, {
                const mlp_point_t second = mlp_twiddle(halved + (quarter + next) * gap * (stride / 2));
                mlp_slot_t *at = slots + (quarter + next) * gap, *const last = at + (count - 8 * gap * groups_at_once);
                for (;; at += 8 * gap * groups_at_once) {
                    if (groups > 1) MLP_OPAQUE(at); /* one pointer, and not one for each point */
                    MLP_UNROLL(k, groups_at_once, mlp_four_butterflies(at + 8 * gap * k, gap, first, second));
                    if (groups == groups_at_once || at == last) break;
                }
                first = mlp_quarter_on(first);
            });
        }
        MLP_OPAQUE(slots);
        MLP_OPAQUE(halved);
    }
}

/* From 2 ** bits points that have had their first pass, to the sums of powers of bins 0 to 2 ** bits. Returns the
 * power of them all. */
MLP_INLINE uint32_t mlp_fft(mlp_slot_t *slots, int bits, const int16_t *twiddles) {
    const int count = 1 << bits, pairs = MLP_JOINS_PASSES ? (bits - 1) / 2 : 0, alone = bits - 1 - 2 * pairs;
    for (int gap = 1, stride = count; gap < 1 << alone; gap *= 2, stride >>= 1)
        mlp_fft_pass(slots, count, gap, twiddles, stride);
    MLP_UNROLL(k, pairs, mlp_fft_two_passes(slots, count, 1 << alone << 2 * k, twiddles, count >> alone >> 2 * k));
    const uint32_t upper = mlp_fft_powers(slots, count, twiddles);
    return upper + (uint32_t)slots[count / 2 - 1].word;
}

#endif
