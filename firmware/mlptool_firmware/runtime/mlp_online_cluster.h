/* One more cluster for an anomaly model, in RAM. It follows OnlineCluster in program/learning.py.
 * A look holds the model's two scores, and then the distance stage's inputs. */
#ifndef MLP_ONLINE_CLUSTER_H
#define MLP_ONLINE_CLUSTER_H

#include "mlp_distance.h"
#include "mlp_lessons.h"

#define MLP_LONGEST_MEMORY 128
#define MLP_USUAL_DEVIATION 13
#define MLP_LARGEST_DEVIATION 48
#define MLP_GAIN_RATE_BITS 4
#define MLP_FASTEST_GAIN_BITS 2
#define MLP_GAIN_MASK 0x3FFF /* it changes no learned gain, and keeps a damaged one from overflowing a product */

enum { MLP_CLUSTER_CENTRE, MLP_CLUSTER_FRACTION, MLP_CLUSTER_GAIN, MLP_CLUSTER_FIELDS }; /* of each input, after the count */

MLP_INLINE void mlp_answer_online_cluster(const mlp_distance_t *stage, const int16_t *values, const int16_t *look, int16_t *scores) {
    int32_t distance = 0;
    scores[0] = look[0];
    scores[1] = look[1];
    if (*values++ <= 0) return;
    for (const int16_t *seen = look + 2; seen != look + 2 + stage->count; seen++, values += MLP_CLUSTER_FIELDS) {
        const int deviation = mlp_deviation(stage, *seen, values[MLP_CLUSTER_CENTRE], values[MLP_CLUSTER_GAIN] & MLP_GAIN_MASK);
        distance = mlp_add_product(distance, deviation, deviation);
    }
    const int32_t own = MLP_NORMAL_SCORE + mlp_lead(stage, mlp_excess_of(stage, distance));
    if (own < scores[1]) scores[1] = (int16_t)own;
}

MLP_INLINE int mlp_widest_gain(const mlp_distance_t *stage, int input) {
    int widest = MLP_READ_16(stage->gains + input);
    for (int cluster = 1; cluster < stage->clusters - stage->avoided; cluster++) {
        const int gain = MLP_READ_16(stage->gains + cluster * stage->count + input);
        if (gain < widest) widest = gain;
    }
    return widest;
}

MLP_INLINE void mlp_teach_online_cluster(const mlp_distance_t *stage, int16_t *values, mlp_sums_t *sums, const int16_t *look) {
    if (look[1] <= look[0]) return;
    const int count = mlp_clamp((int32_t)values[0] + 1, 0, 1, MLP_LONGEST_MEMORY);
    int memory_bits = 0;
    while (count >> (memory_bits + 1)) memory_bits++;
    const int shift = MLP_GAIN_RATE_BITS + (memory_bits > MLP_FASTEST_GAIN_BITS ? memory_bits : MLP_FASTEST_GAIN_BITS);
    mlp_change(sums, values, 0, count);
    for (int input = 0, at = 1; input < stage->count; input++, at += MLP_CLUSTER_FIELDS) {
        const int seen = look[2 + input], centre = values[at + MLP_CLUSTER_CENTRE], widest = mlp_widest_gain(stage, input);
        const int gain = values[at + MLP_CLUSTER_GAIN] & MLP_GAIN_MASK, deviation = mlp_deviation(stage, seen, centre, gain);
        const int size = mlp_clamp(deviation < 0 ? -deviation : deviation, 0, 0, MLP_LARGEST_DEVIATION);
        const int32_t moved = gain + (mlp_add_product(1 << (shift - 1), gain, MLP_USUAL_DEVIATION - size) >> shift);
        const int32_t owed = (int32_t)seen - centre + values[at + MLP_CLUSTER_FRACTION];
        mlp_change(sums, values, at + MLP_CLUSTER_CENTRE, mlp_saturate(centre + (owed >> memory_bits), 0, 15, 1));
        mlp_change(sums, values, at + MLP_CLUSTER_FRACTION, (int)(owed & ((1 << memory_bits) - 1)));
        mlp_change(sums, values, at + MLP_CLUSTER_GAIN, count == 1 || moved > widest ? widest : moved < 1 ? 1 : (int)moved);
    }
}

#endif
