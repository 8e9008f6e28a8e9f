/* A real FFT on 16-bit points. It follows features/fft.py.
 *
 * A pass's butterflies join points that lie 2 * gap apart. Its twiddles go round half a circle, and the table holds
 * the first quarter: `stride` leads from one of them to the next. */
#ifndef MLP_FFT_H
#define MLP_FFT_H

#include "mlp_point.h"

#if MLP_CORE == MLP_CORE_M0PLUS
#include "mlp_fft_m0plus.h"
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

/* This pass and the next, on four points at once. Each pair of passes has its own copy, in which the offsets are constants. */
MLP_INLINE void mlp_fft_two_passes(mlp_slot_t *slots, int count, int gap, const int16_t *twiddles, int stride) {
    for (int k = 0; k < 2 * gap; k++) {
        mlp_point_t first = mlp_twiddle(twiddles + (k & (gap - 1)) * stride);
        if (k >= gap) first = mlp_quarter_on(first);
        const mlp_point_t second = mlp_twiddle(twiddles + k * (stride / 2)), further = mlp_quarter_on(second);
        int group = count - 8 * gap;
        do {
            mlp_slot_t *at = slots + k + group;
            MLP_OPAQUE(at); /* one pointer, and not one for each point */
            mlp_point_t a = mlp_load(at), b = mlp_load(at + 2 * gap);
            mlp_point_t c = mlp_load(at + 4 * gap), d = mlp_load(at + 6 * gap);
            mlp_butterfly(&a, &b, first);
            mlp_butterfly(&c, &d, first);
            mlp_butterfly(&a, &c, second);
            mlp_store(at, a);
            mlp_store(at + 4 * gap, c);
            mlp_butterfly(&b, &d, further);
            mlp_store(at + 2 * gap, b);
            mlp_store(at + 6 * gap, d);
        } while ((group -= 8 * gap) >= 0);
    }
}

/* The spectra of the even and of the odd readings lie mixed in points k and count - k. */
MLP_PHASE void mlp_fft_powers(mlp_slot_t *slots, int count, const int16_t *twiddles) {
    mlp_slot_t *lower = slots, *upper = slots + count;
    upper->word = lower->word;
    do {
        mlp_point_t even = mlp_load(lower), odd = mlp_load(upper);
        const mlp_point_t twiddle = mlp_quarter_on(mlp_twiddle(twiddles));
        mlp_unmix(&even, &odd);
        mlp_butterfly(&even, &odd, twiddle);
        (lower++)->word = mlp_power(even);
        (upper--)->word = mlp_power(odd);
        twiddles += 2;
    } while (lower <= upper);
}

/* From 2 ** bits points that have had their first pass, to the powers of bins 0 to 2 ** bits. */
MLP_INLINE void mlp_fft(mlp_slot_t *slots, int bits, const int16_t *twiddles) {
    const int count = 1 << bits, pairs = MLP_JOINS_PASSES ? (bits - 1) / 2 : 0, alone = bits - 1 - 2 * pairs;
    for (int gap = 1, stride = count; gap < 1 << alone; gap *= 2, stride >>= 1)
        mlp_fft_pass(slots, count, gap, twiddles, stride);
    MLP_UNROLL(k, pairs, mlp_fft_two_passes(slots, count, 1 << alone << 2 * k, twiddles, count >> alone >> 2 * k));
    mlp_fft_powers(slots, count, twiddles);
}

#endif
