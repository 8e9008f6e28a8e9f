/* The mean of each of a frame's results over all frames. It follows features/stages/average.py. */
#ifndef MLP_AVERAGE_H
#define MLP_AVERAGE_H

#include "mlp_clamp.h"
#include "mlp_lanes.h"

#define MLP_SHARE_BITS 15

typedef struct {
    int frames, width;
    int32_t share;
} mlp_average_t;

MLP_INLINE void mlp_run_average(const mlp_average_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    (void)scratch;
    for (int k = 0; k < stage->width; k++) {
        int32_t sum = 0;
        MLP_EACH_VALUE(inputs + k, stage->frames, stage->width, 1, sum += value);
        outputs[k] = (int16_t)mlp_narrow(sum * stage->share, MLP_SHARE_BITS);
        MLP_OPAQUE(k); /* or one frame becomes a call of memcpy, and there is no library */
    }
}

#endif
