/* mlp_point.h for the Cortex-M4, where a point or a twiddle is one register: | im | re | or | sine | cosine |. */
#ifndef MLP_POINT_M4_H
#define MLP_POINT_M4_H

MLP_INSTRUCTION(smuad, "smuad %0, %1, %2")           /* low x * low y + high x * high y */
MLP_INSTRUCTION(smusdx, "smusdx %0, %1, %2")         /* low x * high y - high x * low y */
MLP_INSTRUCTION(ssub16, "ssub16 %0, %1, %2")         /* x - y, in each half */
MLP_INSTRUCTION(sasx, "sasx %0, %1, %2")             /* | high x + low y | low x - high y | */
MLP_INSTRUCTION(shadd16, "shadd16 %0, %1, %2")       /* (x + y) >> 1, in each half */
MLP_INSTRUCTION(shasx, "shasx %0, %1, %2")           /* half of sasx */
MLP_INSTRUCTION(shsax, "shsax %0, %1, %2")           /* half of | high x - low y | low x + high y | */
MLP_INSTRUCTION(highs, "pkhtb %0, %2, %1, asr #16")  /* | high y | high x | */

typedef int32_t mlp_point_t;

MLP_INLINE mlp_point_t mlp_upper_halves(int32_t re, int32_t im) { return mlp_highs(re, im); }

MLP_INLINE mlp_point_t mlp_load(const mlp_slot_t *slot) { return slot->word; }

MLP_INLINE void mlp_store(mlp_slot_t *slot, mlp_point_t point) { slot->word = point; }

MLP_INLINE mlp_point_t mlp_twiddle(const int16_t *pair) { return mlp_both(pair); }

MLP_INLINE mlp_point_t mlp_quarter_on(mlp_point_t twiddle) { return mlp_sasx(0, twiddle); }

MLP_INLINE void mlp_butterfly(mlp_point_t *a, mlp_point_t *b, mlp_point_t twiddle) {
    *b = mlp_ssub16(mlp_shadd16(*a, 0), mlp_highs(mlp_smuad(twiddle, *b), mlp_smusdx(twiddle, *b)));
    *a = mlp_ssub16(*a, *b);
}

MLP_INLINE void mlp_unmix(mlp_point_t *a, mlp_point_t *b) {
    const int32_t swapped = (int32_t)((uint32_t)*b << 16 | (uint32_t)*b >> 16);
    *b = mlp_shasx(*a, swapped);
    *a = mlp_shsax(*a, swapped);
}

MLP_INLINE uint32_t mlp_add_power(uint32_t sum, mlp_point_t point) {
    __asm__("smlad %0, %1, %1, %0" : "+r"(sum) : "r"(point));
    return sum;
}

#endif
