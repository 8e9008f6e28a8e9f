/* Turns four sums into outputs at a time, with Helium's vectors. */
typedef int32_t mlp_four_t __attribute__((vector_size(16)));

/* The loads and stores that widen or narrow take only the low registers. */
MLP_INLINE mlp_four_t mlp_four_halves(const void *halves) {
    mlp_four_t four;
    __asm__ volatile("vldrh.s32 %q0, [%1]" : "=w"(four) : "l"(halves) : "memory");
    return four;
}

MLP_INLINE mlp_four_t mlp_four_entries(const int16_t *table, mlp_four_t places) {
    mlp_four_t four;
    __asm__("vldrh.s32 %q0, [%1, %q2, uxtw #1]" : "=&w"(four) : "r"(table), "w"(places));
    return four;
}

/* The next four, as mlp_sum gives them. */
MLP_INLINE mlp_four_t mlp_four_sums(const mlp_layer_t *layer, const int32_t **sums) {
    mlp_four_t four = {-0x8000, 0, -0x8000, 0};
    if (layer->method != MLP_ONES_PACKED) {
        __asm__ volatile("vldrw.u32 %q0, [%1], #16" : "=w"(four), "+r"(*sums) : : "memory");
        return four;
    }
    four ^= mlp_four_halves(*sums); /* which takes the offset out of each low sum */
    *sums += 2;
    return four;
}

/* As mlp_output, for `count` sums, which fill whole vectors. Returns the sums after them. */
MLP_INLINE const int32_t *mlp_activate_vectors(const mlp_layer_t *layer, const int32_t *sums, int16_t *outputs,
                                               int count) {
    const mlp_four_t zeros = {0, 0, 0, 0}, low = zeros + layer->low, high = zeros + layer->high;
    const int16_t *gains = layer->gains;
    for (const int16_t *const end = outputs + count; outputs != end;) {
        mlp_four_t four = mlp_four_sums(layer, &sums);
        if (layer->gains) {
            four = (four >> layer->gain_shift) * mlp_four_halves(gains);
            gains += 4;
        }
        four >>= layer->shift;
        __asm__("vmax.s32 %q0, %q0, %q1\n vmin.s32 %q0, %q0, %q2" : "+&w"(four) : "w"(low), "w"(high));
        if (layer->table) {
            const mlp_four_t places = four >> layer->fraction_bits, below = mlp_four_entries(layer->table, places);
            const mlp_four_t rise = mlp_four_entries(layer->table + 1, places) - below;
            four = below + (rise * (four & ((1 << layer->fraction_bits) - 1)) >> layer->fraction_bits);
        }
        __asm__ volatile("vstrh.32 %q1, [%0], #8" : "+l"(outputs) : "w"(four) : "memory");
    }
    return sums;
}
