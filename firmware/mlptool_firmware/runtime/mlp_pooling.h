/* The mean and the maximum over time. It follows program/pooling.py. */
#ifndef MLP_POOLING_H
#define MLP_POOLING_H

#include "mlp_support.h"

#define MLP_POOLING_SHARE_BITS 15

typedef struct {
    int positions, width, mean_at, max_at; /* a place is negative for a result that is left out */
    int32_t share;
    int low, high;
} mlp_pooling_t;

MLP_INLINE void mlp_run_pooling(const mlp_pooling_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    (void)scratch;
    for (int k = 0; k < stage->width; k++) {
        int highest = inputs[k];
        int32_t sum = highest;
        for (int position = 1; position < stage->positions; position++) {
            const int value = inputs[position * stage->width + k];
            sum += value;
            if (value > highest) highest = value;
        }
        sum = sum * stage->share + (1 << (MLP_POOLING_SHARE_BITS - 1));
        if (stage->mean_at >= 0) outputs[stage->mean_at + k] = (int16_t)(sum >> MLP_POOLING_SHARE_BITS);
        if (stage->max_at >= 0) outputs[stage->max_at + k] = (int16_t)highest;
        MLP_OPAQUE(k); /* or one position becomes a call of memcpy, and there is no library */
    }
}

#endif
