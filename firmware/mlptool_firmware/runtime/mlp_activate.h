/* From sums to outputs. This follows the exporter's reference step by step, and is the same on every core.
 * It relies on >> keeping the sign, as it does in every compiler in use. */
#ifndef MLP_ACTIVATE_H
#define MLP_ACTIVATE_H

#include "mlp_layer.h"

MLP_INLINE int mlp_shift_and_clamp(int32_t sum, int shift, int32_t low, int32_t high) {
#ifdef __AVR__
    /* An AVR shifts 32 bits in a loop, one bit at a time: clamp first, then shift only the bytes that matter. */
    if (shift < 31 && (int64_t)low * ((int64_t)1 << shift) > INT32_MIN && sum < low * ((int32_t)1 << shift)) return low;
    if (shift < 31 && (int64_t)(high + 1) * ((int64_t)1 << shift) <= INT32_MAX && sum >= (high + 1) * ((int32_t)1 << shift))
        return high;
    if (shift >= 16) return (int16_t)(sum >> 16) >> (shift < 31 ? shift - 16 : 15);
    if (shift >= 8) return (uint16_t)((uint32_t)sum >> 16) << (16 - shift) | (uint8_t)((uint16_t)sum >> 8) >> (shift - 8);
    return (uint16_t)((uint32_t)sum >> 8) << (8 - shift) | (uint8_t)sum >> shift;
#else
#if defined(__ARM_FEATURE_SAT) && defined(__OPTIMIZE__) && !defined(__clang__)
    /* gcc does not always find the instruction that does all of this. */
    const int bits = 32 - __builtin_clz((uint32_t)high | 1);
    if (__builtin_constant_p(bits) && __builtin_constant_p(shift) && shift && high > 0 && !(high & (high + 1))) {
        int level;
        if (low == 0) {
            __asm__("usat %0, %1, %2, asr %3" : "=r"(level) : "i"(bits), "r"(sum), "i"(shift));
            return level;
        }
        if (low == -high - 1) {
            __asm__("ssat %0, %1, %2, asr %3" : "=r"(level) : "i"(bits + 1), "r"(sum), "i"(shift));
            return level;
        }
    }
#endif
    const int32_t level = sum >> shift;
#if !defined(__ARM_FEATURE_SAT)
    if (low == -high - 1 && !MLP_RARELY((uint32_t)(level - low) > (uint32_t)(high - low))) return (int)level;
    if (low == 0 && level <= 0) return 0;
#endif
    return (int)(level < low ? low : MLP_RARELY(level > high) ? high : level);
#endif
}

MLP_INLINE int16_t mlp_output(const mlp_layer_t *layer, int32_t sum, const int16_t *gain) {
    if (layer->gains) sum = (sum >> layer->gain_shift) * MLP_READ_16(gain);
    const int level = mlp_shift_and_clamp(sum, layer->shift, layer->low, layer->high);
    if (!layer->table) return (int16_t)level;
    const int16_t *const entry = layer->table + (level >> layer->fraction_bits);
    const int below = MLP_READ_16(entry), rise = MLP_READ_16(entry + 1) - below;
    const int fraction = level & (int)((1u << layer->fraction_bits) - 1);
    return (int16_t)(below + ((int32_t)rise * fraction >> layer->fraction_bits));
}

MLP_INLINE int32_t mlp_sum(const mlp_layer_t *layer, const int32_t *sums, int k) {
    if (layer->method != MLP_ONES_PACKED) return sums[k];
    return k % 2 ? sums[k / 2] >> 16 : (sums[k / 2] & 0xffff) - 0x8000; /* the low sum is offset, so it never borrows */
}

MLP_INLINE void mlp_activate_group(const mlp_layer_t *layer, const int32_t *sums, const int16_t *gains,
                                   int16_t *outputs, int count) {
    MLP_UNROLL(k, count, outputs[k] = mlp_output(layer, mlp_sum(layer, sums, k), layer->gains ? gains + k : 0));
}

MLP_INLINE void mlp_activate(const mlp_layer_t *layer, const int32_t *sums, int16_t *outputs) {
    const int packed = layer->method == MLP_ONES_PACKED;
#ifdef __AVR__
    const int group = packed ? 2 : 1;
#else
    const int group = layer->table || layer->gains ? 2 : layer->outputs <= 16 ? layer->outputs + layer->outputs % 2 : 8;
#endif
    const int16_t *gains = layer->gains;
    for (const int16_t *const end = outputs + layer->outputs / group * group; outputs != end; outputs += group) {
        mlp_activate_group(layer, sums, gains, outputs, group);
        sums += packed ? group / 2 : group;
        if (layer->gains) gains += group;
    }
    mlp_activate_group(layer, sums, gains, outputs, layer->outputs % group);
}

#endif
