/* From sums to outputs. This follows the exporter's reference step by step, and is the same on every core.
 * It relies on >> keeping the sign, as it does in every compiler in use. */
#ifndef MLP_ACTIVATE_H
#define MLP_ACTIVATE_H

#include "mlp_layer.h"

/* clamp(sum >> shift, low, high), in the form that each kind of core does fastest. */
#if defined(__AVR__)
/* An AVR shifts 32 bits in a loop, one bit at a time: clamp first, then shift only the bytes that matter. */
MLP_INLINE int mlp_shift_and_clamp(int32_t sum, int shift, int32_t low, int32_t high) {
    const int32_t unit = (int32_t)1 << shift, largest = (int32_t)1 << (30 - shift); /* as sums stay within 2 ** 30 */
    if (low > -largest && (low > largest || sum < low * unit)) return (int)low;
    if (high < largest && (high < -largest || sum >= (high + 1) * unit)) return (int)high;
    if (shift >= 16) return (int16_t)(sum >> 16) >> (shift - 16);
    const uint16_t upper = (uint16_t)((uint32_t)sum >> (shift >= 8 ? 16 : 8));
    const uint8_t lower = (uint8_t)((uint16_t)sum >> (shift >= 8 ? 8 : 0));
    return (int)(upper << (8 - shift % 8) | lower >> shift % 8);
}
#else
MLP_INLINE int mlp_bit_length(int32_t value) {
    int length = 0;
    MLP_UNROLL(bit, 16, length += value >> bit != 0);
    return length;
}

MLP_INLINE int mlp_shift_and_clamp(int32_t sum, int shift, int32_t low, int32_t high) {
    int32_t level = sum >> shift;
    const int whole_bits = high > 0 && !(high & (high + 1)) && (low == 0 || low == -high - 1);
#if defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
#ifndef __clang__ /* gcc does not always find the instruction that does all of this */
    const int bits = mlp_bit_length(high) + (low < 0);
    if (__builtin_constant_p(bits) && __builtin_constant_p(shift) && whole_bits) {
        if (shift && low) __asm__("ssat %0, %1, %2, asr %3" : "=r"(level) : "i"(bits), "r"(sum), "i"(shift));
        else if (shift) __asm__("usat %0, %1, %2, asr %3" : "=r"(level) : "i"(bits), "r"(sum), "i"(shift));
        else if (low) __asm__("ssat %0, %1, %2" : "=r"(level) : "i"(bits), "r"(sum));
        else __asm__("usat %0, %1, %2" : "=r"(level) : "i"(bits), "r"(sum));
        return (int)level;
    }
#endif
    if (whole_bits) return (int)(level < low ? low : level > high ? high : level);
#endif
    if (!whole_bits) return (int)(level < low ? low : level > high ? high : level);
    /* Shifts find an overflow with no constant to load. */
    const int32_t sign = sum >> 31;
    if (low == 0) level &= ~sign;
    if (MLP_RARELY(level >> mlp_bit_length(high) != (low ? sign : 0))) level = low ? sign ^ high : high;
    return (int)level;
}
#endif

MLP_INLINE int mlp_output(const mlp_layer_t *layer, int32_t sum, const int16_t *gain) {
    if (layer->gains) sum = (sum >> layer->gain_shift) * MLP_READ_16(gain);
    const int level = mlp_shift_and_clamp(sum, layer->shift, layer->low, layer->high);
    if (!layer->table) return level;
    const int16_t *const entry = layer->table + (level >> layer->fraction_bits);
    const int below = MLP_READ_16(entry), rise = MLP_READ_16(entry + 1) - below;
    const int fraction = level & (int)((1u << layer->fraction_bits) - 1);
    return (int)(below + ((int32_t)rise * fraction >> layer->fraction_bits));
}

MLP_INLINE int32_t mlp_sum(const mlp_layer_t *layer, const int32_t *sums, int k) {
    if (layer->method != MLP_ONES_PACKED) return sums[k];
    return k % 2 ? sums[k / 2] >> 16 : (sums[k / 2] & 0xffff) - 0x8000; /* the low sum is offset, so it never borrows */
}

MLP_INLINE void mlp_activate_group(const mlp_layer_t *layer, const int32_t *sums, const int16_t *gains,
                                   int16_t *outputs, int count) {
    MLP_UNROLL(k, count, {
        outputs[k] = (int16_t)mlp_output(layer, mlp_sum(layer, sums, k), layer->gains ? gains + k : 0);
        MLP_STORE_NOW(outputs[k]);
    });
}

MLP_INLINE void mlp_activate(const mlp_layer_t *layer, const int32_t *sums, int16_t *outputs) {
    const int packed = layer->method == MLP_ONES_PACKED;
#if defined(__AVR__)
    const int unrolled = 1;
#elif defined(__ARM_FEATURE_SAT)
    const int unrolled = layer->table || layer->gains ? 2 : 16;
#else
    const int unrolled = layer->table || layer->gains ? 1 : layer->outputs % 5 ? 4 : 5;
#endif
    const int group = unrolled + (packed && unrolled % 2);
    const int16_t *gains = layer->gains;
    for (const int16_t *const end = outputs + layer->outputs / group * group; outputs != end; outputs += group) {
        mlp_activate_group(layer, sums, gains, outputs, group);
        sums += packed ? group / 2 : group;
        if (layer->gains) gains += group;
    }
    mlp_activate_group(layer, sums, gains, outputs, layer->outputs % group);
}

#endif
