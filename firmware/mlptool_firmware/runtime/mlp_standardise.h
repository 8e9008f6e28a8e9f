/* Scales each feature to zero mean and one standard deviation. It follows features/stages/standardise.py. */
#ifndef MLP_STANDARDISE_H
#define MLP_STANDARDISE_H

#include "mlp_clamp.h"

#define MLP_STANDARD_BITS 11 /* of an output, beside its sign */
#define MLP_STANDARD_GAIN_BITS 8

typedef struct {
    int count;
    const int16_t *centres, *gains;
} mlp_standardise_t;

MLP_INLINE void mlp_run_standardise(const mlp_standardise_t *stage, const int16_t *inputs, int16_t *outputs,
                                    int32_t *scratch) {
    (void)scratch;
    for (int k = 0; k < stage->count; k++) {
        const int32_t scaled = ((int32_t)inputs[k] - MLP_READ_16(stage->centres + k)) * MLP_READ_16(stage->gains + k);
        outputs[k] = (int16_t)mlp_saturate(scaled, MLP_STANDARD_GAIN_BITS, MLP_STANDARD_BITS, 1);
    }
}

#endif
