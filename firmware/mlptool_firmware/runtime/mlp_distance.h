/* How far a sample lies from the training data. It follows program/distance.py, whose limits keep every product and
 * the sum below 2 ** 30. */
#ifndef MLP_DISTANCE_H
#define MLP_DISTANCE_H

#include "mlp_clamp.h"
#include "mlp_product.h"

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#include <arm_mve.h>
#define MLP_DISTANCE_IN_VECTORS
#endif

#define MLP_DEVIATION_BITS 8 /* beside its sign */
#define MLP_SLOPE_BITS 10
#define MLP_NORMAL_SCORE 1024
#define MLP_ALL_SCORES 2 /* the network has learned the class `unknown` too */

typedef struct {
    int count, classes, clusters, network_gives, avoided, byte_inputs;
    int gain_shift, distance_shift, threshold, farthest, slope;
    const int16_t *centres, *gains;
} mlp_distance_t;

MLP_INLINE int mlp_deviation(const mlp_distance_t *stage, int value, int centre, int gain) {
    return mlp_saturate(mlp_scaled_difference(value, centre, gain), stage->gain_shift, MLP_DEVIATION_BITS, 1);
}

/* Of a distance over the threshold. */
MLP_INLINE int mlp_excess_of(const mlp_distance_t *stage, int32_t distance) {
    return mlp_clamp(distance, stage->distance_shift, 0, stage->farthest) - stage->threshold;
}

/* Of the added score over the best class's. */
MLP_INLINE int32_t mlp_lead(const mlp_distance_t *stage, int excess) {
    return mlp_product(excess, stage->slope) >> MLP_SLOPE_BITS;
}

MLP_INLINE int32_t mlp_add_deviation(const mlp_distance_t *stage, int32_t sum, const void *inputs, int k,
                                     const int16_t *centres, const int16_t *gains) {
    const int value = stage->byte_inputs ? ((const uint8_t *)inputs)[k] : ((const int16_t *)inputs)[k];
    const int deviation = mlp_deviation(stage, value, MLP_READ_16(centres + k), MLP_READ_16(gains + k));
    return mlp_add_square(sum, deviation);
}

MLP_INLINE int32_t mlp_distance_from(const mlp_distance_t *stage, const void *inputs, const int16_t *centres,
                                     const int16_t *gains) {
    const int group = MLP_FLASH_APART ? 1 : 4, rest = stage->count % group;
    int32_t sum = 0;
    for (const int16_t *const end = centres + stage->count - rest; centres != end; centres += group, gains += group) {
#ifdef MLP_DISTANCE_IN_VECTORS
        const int32x4_t values = stage->byte_inputs ? vreinterpretq_s32_u32(vldrbq_u32((const uint8_t *)inputs))
                                                    : vldrhq_s32((const int16_t *)inputs);
        const int32x4_t scaled = vmulq_s32(vsubq_s32(values, vldrhq_s32(centres)), vldrhq_s32(gains));
        /* Saturating on the way up to the top bits, and coming down again, is the clamp. */
        const int32x4_t raised = vqshlq_n_s32(vshlq_r_s32(scaled, -stage->gain_shift), 31 - MLP_DEVIATION_BITS);
        const int32x4_t deviations = vshrq_n_s32(raised, 31 - MLP_DEVIATION_BITS);
        sum = vmladavaq_s32(sum, deviations, deviations);
#else
        MLP_UNROLL(k, group, sum = mlp_add_deviation(stage, sum, inputs, k, centres, gains));
#endif
        inputs = (const uint8_t *)inputs + (stage->byte_inputs ? group : 2 * group);
    }
    for (int k = 0; k < rest; k++) sum = mlp_add_deviation(stage, sum, inputs, k, centres, gains);
    return sum;
}

/* `inputs` are the network's. `scores` holds the classes' scores, if there is a network, and gets one more. */
MLP_INLINE void mlp_run_distance(const mlp_distance_t *stage, const void *inputs, int16_t *scores, int32_t *scratch) {
    const int ceiling = INT16_MAX - (int)((int32_t)(stage->farthest - stage->threshold) * stage->slope >> MLP_SLOPE_BITS);
    int best = 0;
    (void)scratch;
    if (!stage->network_gives) scores[0] = MLP_NORMAL_SCORE;
    for (int k = 0; k < stage->classes; k++) {
        if (MLP_RARELY(scores[k] > ceiling)) scores[k] = (int16_t)ceiling;
        if (scores[k] > scores[best]) best = k;
    }
    int excess = INT16_MAX;
    for (int cluster = 0; cluster < stage->clusters; cluster++) {
        const int is_avoided = stage->avoided && cluster >= stage->clusters - stage->avoided;
        const int at = (best * stage->clusters + cluster) * stage->count;
        const int own = mlp_excess_of(stage, mlp_distance_from(stage, inputs, stage->centres + at, stage->gains + at));
        if (is_avoided ? -own > excess : own < excess) excess = is_avoided ? -own : own;
    }
    int last = mlp_saturate(scores[best] + mlp_lead(stage, excess), 0, 15, 1);
    if (stage->network_gives == MLP_ALL_SCORES) {
        const int learned = scores[stage->classes] < ceiling ? scores[stage->classes] : ceiling;
        if (learned > last) last = learned;
    }
    scores[stage->classes] = (int16_t)last;
}

#endif
