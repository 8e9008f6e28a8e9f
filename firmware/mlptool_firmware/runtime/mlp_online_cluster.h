/* More clusters for an anomaly model, in RAM. It follows OnlineCluster in program/learning.py.
 * A look holds the model's two scores, and then the distance stage's inputs. The model defines MLP_CLUSTERS. */
#ifndef MLP_ONLINE_CLUSTER_H
#define MLP_ONLINE_CLUSTER_H

#include "mlp_distance.h"
#include "mlp_lessons.h"

#define MLP_LONGEST_MEMORY 128
#define MLP_USUAL_DEVIATION 13
#define MLP_LARGEST_DEVIATION 48
#define MLP_GAIN_RATE_BITS 4
#define MLP_FASTEST_GAIN_BITS 2
#define MLP_NEAR_BITS 1
#define MLP_YOUNG 8
#define MLP_FARTHEST 0x3FFFFF
#define MLP_GAIN_MASK 0x3FFF /* it changes no learned gain, and keeps a damaged one from overflowing a product */

enum { MLP_CLUSTER_CENTRE, MLP_CLUSTER_FRACTION, MLP_CLUSTER_GAIN, MLP_CLUSTER_FIELDS }; /* of each input, after the count */

MLP_INLINE int mlp_cluster_length(const mlp_distance_t *stage) { return 1 + MLP_CLUSTER_FIELDS * stage->count; }

MLP_INLINE int mlp_clusters_length(const mlp_distance_t *stage) { return MLP_CLUSTERS * mlp_cluster_length(stage); }

/* Of a point whose numbers lie `stride` apart. */
MLP_INLINE int32_t mlp_cluster_distance(const mlp_distance_t *stage, const int16_t *cluster, const int16_t *point, int stride) {
    const int16_t *const end = cluster++ + mlp_cluster_length(stage);
    int32_t distance = 0;
    for (int at = 0; cluster != end; at += stride, cluster += MLP_CLUSTER_FIELDS) {
        const int deviation = mlp_deviation(stage, point[at], cluster[MLP_CLUSTER_CENTRE], cluster[MLP_CLUSTER_GAIN] & MLP_GAIN_MASK);
        distance = mlp_add_product(distance, deviation, deviation);
    }
    return distance;
}

MLP_INLINE void mlp_answer_online_cluster(const mlp_distance_t *stage, const int16_t *values, const int16_t *look, int16_t *scores) {
    scores[0] = look[0];
    scores[1] = look[1];
    for (int at = 0; at < mlp_clusters_length(stage) && values[at] > 0; at += mlp_cluster_length(stage)) {
        const int32_t own = MLP_NORMAL_SCORE + mlp_lead(stage, mlp_excess_of(stage, mlp_cluster_distance(stage, values + at, look + 2, 1)));
        if (own < scores[1]) scores[1] = (int16_t)own;
    }
}

typedef struct {
    int at; /* the cluster's place among the values */
    int32_t distance;
} mlp_nearest_t;

/* Among the clusters in the first `used` values, but for the one at `but`. */
MLP_INLINE mlp_nearest_t mlp_nearest(const mlp_distance_t *stage, const int16_t *values, int used, int but, const int16_t *point, int stride) {
    mlp_nearest_t nearest = {0, MLP_FARTHEST};
    for (int at = 0; at < used; at += mlp_cluster_length(stage)) {
        const int32_t distance = at == but ? MLP_FARTHEST : mlp_cluster_distance(stage, values + at, point, stride) >> stage->distance_shift;
        if (distance < nearest.distance) {
            nearest.at = at;
            nearest.distance = distance;
        }
    }
    return nearest;
}

/* The place of the cluster that takes a lesson. One that is to begin afresh is cleared. */
MLP_INLINE int mlp_choose_cluster(const mlp_distance_t *stage, int16_t *values, mlp_sums_t *sums, const int16_t *seen) {
    const int length = mlp_cluster_length(stage), all = mlp_clusters_length(stage);
    int used = 0, cheapest = 0;
    int32_t least_loss = INT32_MAX;
    while (used < all && values[used] > 0) used += length;
    const mlp_nearest_t nearest = mlp_nearest(stage, values, used, -1, seen, 1);
    if (nearest.distance >> MLP_NEAR_BITS < stage->threshold || all == length) return nearest.at;
    if (used < all) return used;
    for (int at = 0; at < all; at += length) { /* what is lost with it: its lessons, times how far it lies from any other */
        const int lessons = values[at] < MLP_LONGEST_MEMORY ? values[at] : MLP_LONGEST_MEMORY;
        const int32_t loss = lessons * mlp_nearest(stage, values, all, at, values + at + 1, MLP_CLUSTER_FIELDS).distance;
        if (loss < least_loss) {
            least_loss = loss;
            cheapest = at;
        }
    }
    if (values[nearest.at] < MLP_YOUNG && nearest.distance >> MLP_NEAR_BITS <= least_loss) return nearest.at;
    for (int at = cheapest; at < cheapest + length; at++) {
        mlp_change(sums, values, at, 0);
        MLP_OPAQUE(at); /* or this becomes a call of memset, and there may be no library */
    }
    return cheapest;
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
    const int first = mlp_choose_cluster(stage, values, sums, look + 2);
    const int count = mlp_clamp((int32_t)values[first] + 1, 0, 1, MLP_LONGEST_MEMORY);
    int memory_bits = 0;
    while (count >> (memory_bits + 1)) memory_bits++;
    const int shift = MLP_GAIN_RATE_BITS + (memory_bits > MLP_FASTEST_GAIN_BITS ? memory_bits : MLP_FASTEST_GAIN_BITS);
    mlp_change(sums, values, first, count);
    for (int input = 0, at = first + 1; input < stage->count; input++, at += MLP_CLUSTER_FIELDS) {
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
