/* The stage with state of toy_stage.py. */
#ifndef MLP_PEAK_H
#define MLP_PEAK_H

#include "mlp_support.h"

typedef struct {
    int count, decay_bits;
} mlp_peak_t;

MLP_INLINE void mlp_run_peak(const mlp_peak_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch,
                             int32_t *state) {
    (void)scratch;
    for (int k = 0; k < stage->count; k++) {
        const int32_t faded = state[k] - (state[k] >> stage->decay_bits);
        outputs[k] = (int16_t)(state[k] = inputs[k] > faded ? inputs[k] : faded);
    }
}

#endif
