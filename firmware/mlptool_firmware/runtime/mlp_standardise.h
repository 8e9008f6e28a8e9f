/* Scales each feature to zero mean and one standard deviation. It follows features/stages/standardise.py. */
#ifndef MLP_STANDARDISE_H
#define MLP_STANDARDISE_H

#include "mlp_clamp.h"
#include "mlp_product.h"

#define MLP_STANDARD_BITS 11 /* of an output, beside its sign */
#define MLP_STANDARD_GAIN_BITS 8

typedef struct {
    int count;
    const int16_t *centres, *gains;
} mlp_standardise_t;

MLP_INLINE void mlp_standardise_group(const mlp_standardise_t *stage, const int16_t *inputs, int16_t *outputs, int first,
                                      int count) {
    MLP_UNROLL(k, count, {
        const int centre = MLP_READ_16(stage->centres + first + k), gain = MLP_READ_16(stage->gains + first + k);
        const int32_t scaled = mlp_scaled_difference(inputs[first + k], centre, gain);
        outputs[first + k] = (int16_t)mlp_saturate(scaled, MLP_STANDARD_GAIN_BITS, MLP_STANDARD_BITS, 1);
        MLP_STORE_NOW(outputs[first + k]);
    });
}

MLP_INLINE void mlp_run_standardise(const mlp_standardise_t *stage, const int16_t *inputs, int16_t *outputs,
                                    int32_t *scratch) {
    const int group = MLP_JOINS_PASSES ? 4 : 1, rest = stage->count % group;
    (void)scratch;
    for (int first = 0; first < stage->count - rest; first += group)
        mlp_standardise_group(stage, inputs, outputs, first, group);
    mlp_standardise_group(stage, inputs, outputs, stage->count - rest, rest);
}

#endif
