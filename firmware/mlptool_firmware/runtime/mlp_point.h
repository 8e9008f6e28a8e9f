/* The FFT's complex numbers and the steps on them. Every core's way of taking them gives the same bits. */
#ifndef MLP_POINT_H
#define MLP_POINT_H

#include "mlp_lanes.h"
#include "mlp_product.h"

/* A point as it lies in scratch space. In the end its word holds a sum of powers. */
typedef union {
    int32_t word;
    int16_t parts[2];
} mlp_slot_t;

#if MLP_HAS_DSP
#include "mlp_point_m4.h"
#else

typedef struct {
    int re, im;
} mlp_point_t;

MLP_INLINE mlp_point_t mlp_point(int re, int im) {
    const mlp_point_t point = {re, im};
    return point;
}

/* The upper halves of two sums of products. */
MLP_INLINE mlp_point_t mlp_upper_halves(int32_t re, int32_t im) { return mlp_point((int)(re >> 16), (int)(im >> 16)); }

MLP_INLINE mlp_point_t mlp_load(const mlp_slot_t *slot) {
    mlp_point_t point = mlp_point(slot->parts[0], slot->parts[1]);
#if MLP_LOADS_IN_RUNS && defined(__OPTIMIZE_SIZE__) /* which would part the two loads */
    __asm__ volatile("" : "+r"(point.re), "+r"(point.im));
#endif
    return point;
}

MLP_INLINE void mlp_store(mlp_slot_t *slot, mlp_point_t point) {
    slot->parts[0] = (int16_t)point.re;
    MLP_STORE_NOW(slot->parts[0]);
    slot->parts[1] = (int16_t)point.im;
}

/* A twiddle is a point too: its cosine and its sine. */
MLP_INLINE mlp_point_t mlp_twiddle(const int16_t *pair) { return mlp_point(MLP_READ_16(pair), MLP_READ_16(pair + 1)); }

MLP_INLINE mlp_point_t mlp_quarter_on(mlp_point_t twiddle) { return mlp_point(-twiddle.im, twiddle.re); }

MLP_INLINE mlp_point_t mlp_turned(mlp_point_t b, mlp_point_t twiddle) {
    int re = (int)(mlp_add_product(mlp_product(b.re, twiddle.re), b.im, twiddle.im) >> 16);
    if (sizeof(int) < 4) MLP_SETTLE(re);
    return mlp_point(re, (int)(mlp_subtract_product(mlp_product(b.im, twiddle.re), b.re, twiddle.im) >> 16));
}

MLP_INLINE void mlp_join(mlp_point_t *a, mlp_point_t *b, mlp_point_t turned) {
    *b = mlp_point((a->re >> 1) - turned.re, (a->im >> 1) - turned.im);
    MLP_OPAQUE(b->re); /* or gcc keeps its terms apart for the next pass, and runs out of registers */
    MLP_OPAQUE(b->im);
    *a = mlp_point(a->re - b->re, a->im - b->im);
}

/* a, b = (a + turned b) / 2, (a - turned b) / 2 */
MLP_INLINE void mlp_butterfly(mlp_point_t *a, mlp_point_t *b, mlp_point_t twiddle) {
    mlp_join(a, b, mlp_turned(*b, twiddle));
}

/* a, b = (a + conjugate b) / 2, (a - conjugate b) / 2. The sum is the rest, so nothing needs a seventeenth bit. */
MLP_INLINE void mlp_unmix(mlp_point_t *a, mlp_point_t *b) {
    const int re = (int)(((int32_t)a->re - b->re) >> 1), im = (int)(((int32_t)a->im - b->im) >> 1);
    *a = mlp_point(re + b->re, im);
    *b = mlp_point(re, im + b->im);
}

MLP_INLINE uint32_t mlp_add_power(uint32_t sum, mlp_point_t point) {
    return (uint32_t)mlp_add_square(mlp_add_square((int32_t)sum, point.re), point.im);
}

#endif

#endif
