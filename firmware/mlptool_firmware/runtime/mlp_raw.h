/* The readings themselves, for when they stand beside other features. */
#ifndef MLP_RAW_H
#define MLP_RAW_H

#include "mlp_support.h"

typedef struct {
    int count;
} mlp_raw_t;

MLP_INLINE void mlp_run_raw(const mlp_raw_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    (void)scratch;
    MLP_MOVE(int16_t, outputs, inputs, stage->count);
}

#endif
