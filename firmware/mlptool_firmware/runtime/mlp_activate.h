/* From sums to outputs. This follows the exporter's reference step by step, and is the same on every core. */
#ifndef MLP_ACTIVATE_H
#define MLP_ACTIVATE_H

#include "mlp_layer.h"

#if MLP_CORE == MLP_CORE_HELIUM
#include "mlp_activate_helium.h"
#endif

MLP_INLINE int16_t mlp_between(const mlp_layer_t *layer, const int16_t *first, const int16_t *second, int level) {
    const int below = MLP_READ_16(first), rise = MLP_READ_16(second) - below;
    const int fraction = level & (int)((1u << layer->fraction_bits) - 1);
    return (int16_t)(below + ((int32_t)rise * fraction >> layer->fraction_bits));
}

/* For a level that is not clamped yet. Counted from the table's start, one constant tests both of its ends. */
MLP_INLINE int16_t mlp_look_up_any(const mlp_layer_t *layer, int32_t level) {
    const unsigned half = (unsigned)(layer->high + 1) >> layer->fraction_bits;
    unsigned entry = (unsigned)(level >> layer->fraction_bits) + half;
    if (MLP_RARELY(entry >= 2 * half)) {
        level = ~(level >> 31); /* its fraction is all zeros at the low end, and all ones at the high one */
        entry = (unsigned)level & (2 * half - 1);
        MLP_OPAQUE(entry); /* keeps this way apart from the usual one */
    }
    const int16_t *const first = layer->table - half + entry;
    return mlp_between(layer, first, first + 1, (int)level);
}

MLP_INLINE int16_t mlp_output(const mlp_layer_t *layer, int32_t sum, int index) {
    if (layer->gains) sum = (int32_t)mlp_narrow(sum, layer->gain_shift) * MLP_READ_16(layer->gains + index);
    const int is_symmetric = layer->low < 0 && layer->high_bits && layer->high_bits >= layer->fraction_bits;
    if (MLP_CORE == MLP_CORE_RV32 && !layer->kernel && layer->table && is_symmetric) /* where registers are scarce */
        return mlp_look_up_any(layer, sum >> layer->shift);
    const int level = layer->high_bits ? mlp_saturate(sum, layer->shift, layer->high_bits, layer->low < 0)
                                       : mlp_clamp(sum, layer->shift, layer->low, layer->high);
    if (!layer->table) return (int16_t)level;
    const int16_t *const first = layer->table + (level >> layer->fraction_bits);
    if (!MLP_SATURATES) return mlp_between(layer, first, first + 1, level);
    const int16_t *seconds = layer->table + 1;
    MLP_OPAQUE(seconds); /* on Thumb-2, where both loads can then scale the index themselves */
    return mlp_between(layer, first, seconds + (level >> layer->fraction_bits), level);
}

MLP_INLINE int32_t mlp_sum(const mlp_layer_t *layer, const int32_t *sums, int k) {
    if (layer->method != MLP_ONES_PACKED) return sums[k];
    return k % 2 ? sums[k / 2] >> 16 : (sums[k / 2] & 0xffff) - 0x8000; /* the low sum is offset, so it never borrows */
}

MLP_INLINE void mlp_activate_group(const mlp_layer_t *layer, const int32_t *sums, int16_t *outputs, int first,
                                   int count) {
    MLP_UNROLL(k, count, {
        outputs[k] = mlp_output(layer, mlp_sum(layer, sums, k), first + k);
        MLP_STORE_NOW(outputs[k]);
    });
}

MLP_INLINE void mlp_activate(const mlp_layer_t *layer, const int32_t *sums, int16_t *outputs) {
#if MLP_CORE == MLP_CORE_HELIUM
    if (layer->outputs >= (layer->table || layer->gains ? 4 : 12)) { /* fewer do not pay for setting vectors up */
        const int whole = layer->outputs & ~3;
        sums = mlp_activate_vectors(layer, sums, outputs, whole);
        mlp_activate_group(layer, sums, outputs + whole, whole, layer->outputs & 3);
        return;
    }
#endif
    const int packed = layer->method == MLP_ONES_PACKED, is_long = layer->table || layer->gains;
    /* Many outputs are worth a longer loop, if so few are left over that the code stays short. */
    const int many = MLP_SATURATES && layer->outputs >= 32 && layer->outputs % 4 < 2;
    const int unrolled = MLP_FLASH_APART ? 1 : (is_long ? 1 + many : 4) << MLP_SATURATES;
    const int group = packed && unrolled == 1 ? 2 : unrolled, rest = layer->outputs & (group - 1);
    int first = 0;
    for (const int16_t *const end = outputs + layer->outputs - rest; outputs != end; outputs += group, first += group) {
        mlp_activate_group(layer, sums, outputs, first, group);
        sums += group >> packed;
        MLP_KEEP_POINTER(sums);
#if MLP_SATURATES && !defined(__clang__) /* on Thumb-2, gcc would move several pointers to each array */
        MLP_OPAQUE(sums);
        MLP_OPAQUE(outputs);
#endif
    }
    mlp_activate_group(layer, sums, outputs, first, rest);
}

#endif
