/* The top bit of a number, and its logarithm. It follows features/stages/spectrum.py. */
#ifndef MLP_LOGARITHM_H
#define MLP_LOGARITHM_H

#include "mlp_support.h"

#define MLP_LOG_STEPS 16

/* Shifts a positive value up until bit 31 is set, and returns by how much. */
MLP_INLINE int mlp_normalise(uint32_t *value) {
#if MLP_CORE == MLP_CORE_M3 || MLP_HAS_DSP || MLP_CORE == MLP_CORE_XTENSA
    const int shift = __builtin_clz(*value);
    *value <<= shift;
#else
    int shift = 0;
    MLP_UNROLL(k, 5, {
        int bits = 16 >> k;
        const uint16_t upper = (uint16_t)(*value >> 16); /* an AVR shifts 32 bits one bit at a time */
        if (sizeof(int) < 4 ? upper < 1u << (16 - bits) : *value >> (32 - bits) == 0) {
            *value <<= bits;
            shift += bits;
        }
    });
#endif
    return shift;
}

/* MLP_LOG_STEPS * log2(power): the top bit's place, and a parabola through the next eight bits. */
MLP_INLINE int mlp_logarithm(uint32_t power) {
    const int top = 31 - mlp_normalise(&power), fraction = (uint8_t)((uint16_t)(power >> 16) >> 7);
    const int bulge = (fraction * (256 - fraction) >> 4) * 11 >> 9;
    return MLP_LOG_STEPS * top + ((fraction + bulge + 8) >> 4);
}

#endif
