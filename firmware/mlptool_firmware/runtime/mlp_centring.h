/* Takes a frame's mean out of its readings, and shifts them up to 17 bits. It follows features/stages/spectrum.py. */
#ifndef MLP_CENTRING_H
#define MLP_CENTRING_H

#include "mlp_extent.h"
#include "mlp_logarithm.h"
#include "mlp_point.h"

#if MLP_HAS_DSP

/* Two readings at a time: SSUB16 compares both halves, and SEL picks by the outcome. */
MLP_INLINE mlp_extent_t mlp_extent(const int16_t *readings, int frame, int channels) {
    int32_t total = 0, lowest = mlp_lows(*readings, *readings), highest = lowest, unused;
    for (const int16_t *const end = readings + frame * channels; readings != end; readings += 16 * channels) {
        int32_t pairs[4];
        MLP_UNROLL(k, 8, {
            if (k % 4 == 0) {
                MLP_UNROLL(i, 4, {
                    const int16_t *const at = readings + 2 * (k + i) * channels;
                    pairs[i % 4] = channels == 1 ? mlp_both(at) : mlp_lows(at[0], at[channels]);
                });
                MLP_UNROLL(i, 4, MLP_SETTLE(pairs[i % 4]));
            }
            __asm__("smlad  %0, %4, %5, %0\n"
                    "ssub16 %3, %4, %1\n sel %1, %1, %4\n"
                    "ssub16 %3, %4, %2\n sel %2, %4, %2"
                    : "+&r"(total), "+&r"(lowest), "+&r"(highest), "=&r"(unused)
                    : "r"(pairs[k % 4]), "r"(0x00010001));
        });
    }
    const mlp_extent_t extent = {total, (int16_t)lowest < lowest >> 16 ? (int16_t)lowest : lowest >> 16,
                                 (int16_t)highest > highest >> 16 ? (int16_t)highest : highest >> 16};
    return extent;
}

#elif MLP_CORE == MLP_CORE_XTENSA /* which has instructions for the minimum and the maximum */

MLP_INLINE mlp_extent_t mlp_extent(const int16_t *readings, int frame, int channels) {
    mlp_extent_t extent = {0, *readings, *readings};
    MLP_EACH_VALUE(readings, frame, channels, 1, {
        extent.total += value;
        extent.lowest = value < extent.lowest ? value : extent.lowest;
        extent.highest = value > extent.highest ? value : extent.highest;
        MLP_OPAQUE(extent.total);
    });
    return extent;
}

#else

MLP_INLINE mlp_extent_t mlp_extent(const int16_t *readings, int frame, int channels) {
    int32_t total = 0;
    int lowest = *readings;
    unsigned range = 0;
    MLP_EACH_VALUE(readings, frame, channels, 1, total += value; mlp_widen(&lowest, &range, value));
    const mlp_extent_t extent = {total, lowest, lowest + (int32_t)range};
    return extent;
}

#endif

/* A centred reading is reading * gain + offset, modulo the range of the type. */
typedef struct {
    unsigned gain, offset;
    int shift, least_positive; /* the least reading that is not below the mean */
} mlp_centring_t;

MLP_PHASE mlp_centring_t mlp_centring(const int16_t *readings, int frame_bits, int channels) {
    const mlp_extent_t extent = mlp_extent(readings, 1 << frame_bits, channels);
    const int32_t mean = extent.total >> frame_bits, remainder = extent.total & ((1 << frame_bits) - 1);
    const int32_t above = extent.highest - mean, below = mean + 1 - extent.lowest;
    uint32_t reach = (uint32_t)(above | below) << 16; /* only the top bit of the larger counts */
    const int shift = mlp_normalise(&reach);
    const unsigned gain = 1u << shift, fraction = (unsigned)(remainder << shift >> frame_bits);
    mlp_centring_t centring = {gain, 0u - (unsigned)mean * gain - fraction, shift, (int)mean + (fraction > 0)};
    MLP_OPAQUE(centring.gain); /* one multiply-add is quicker than a shift and a subtraction */
    MLP_OPAQUE(centring.offset);
    return centring;
}

/* The centred reading times `weight`, which is even. */
MLP_INLINE int32_t mlp_weighted(const mlp_centring_t *centring, int reading, int weight) {
    const unsigned centred = (unsigned)reading * centring->gain + centring->offset;
    if (sizeof(int) >= 4) return (int32_t)centred * weight;
    /* The seventeenth bit is lost. With its top bit flipped, the rest is the reading moved 32768 towards zero. */
    const int correction = reading < centring->least_positive ? -(weight >> 1) : weight >> 1;
    return mlp_add_product(correction * (int32_t)65536, (int)(centred ^ 32768u), weight);
}

#endif
