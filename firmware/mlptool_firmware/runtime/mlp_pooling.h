/* The mean and the maximum over time. It follows program/pooling.py. */
#ifndef MLP_POOLING_H
#define MLP_POOLING_H

#include "mlp_clamp.h"
#include "mlp_lanes.h"

#define MLP_POOLING_SHARE_BITS 15

typedef struct {
    int positions, width, mean_at, max_at; /* a place is negative for a result that is left out */
    int32_t share;
    int low, high;
} mlp_pooling_t;

MLP_INLINE void mlp_pool_column(const mlp_pooling_t *stage, const int16_t *inputs, int16_t *outputs, int lanes) {
    int highest = mlp_load_lanes(inputs, lanes);
    int32_t sums[2] = {mlp_lane(highest, 0, lanes), mlp_lane(highest, 1, lanes)};
    MLP_EACH_VALUE(inputs + stage->width, stage->positions - 1, stage->width, lanes, {
        sums[0] += mlp_lane(value, 0, lanes);
        sums[1] += mlp_lane(value, 1, lanes);
        highest = mlp_higher(highest, value, lanes);
    });
    MLP_UNROLL(lane, lanes, {
        const int32_t scaled = sums[lane % 2] * stage->share + (1 << (MLP_POOLING_SHARE_BITS - 1));
        if (stage->mean_at >= 0) outputs[stage->mean_at + lane] = (int16_t)mlp_narrow(scaled, MLP_POOLING_SHARE_BITS);
        if (stage->max_at >= 0) outputs[stage->max_at + lane] = (int16_t)mlp_lane(highest, lane, lanes);
    });
}

MLP_INLINE void mlp_run_pooling(const mlp_pooling_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    (void)scratch;
    MLP_EACH_COLUMN(stage->width, mlp_pool_column(stage, inputs + column, outputs + column, lanes));
}

#endif
