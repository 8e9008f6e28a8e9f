/* A sound as a fixed number of slices, wherever it lies and however loud it is. It follows features/stages/slices.py. */
#ifndef MLP_SLICES_H
#define MLP_SLICES_H

#include "mlp_average.h"

#define MLP_SLICE_DEEPEST 213
#define MLP_SLICE_MARGIN 16
#define MLP_SLICE_POINTS 4
#define MLP_SLICE_TERMS 128 /* a lane holds the sum of so many heights */

typedef struct {
    int frames, width, slices;
    int32_t share;
    int keeps_level;
} mlp_slices_t;

MLP_PHASE int mlp_peak_level(const int16_t *levels, int count) {
    int peaks = mlp_in_each_lane(levels[count - 1], MLP_LANES);
    MLP_EACH_VALUE(levels, count / MLP_LANES, MLP_LANES, MLP_LANES, {
        if (MLP_LANES > 1 || MLP_CORE == MLP_CORE_XTENSA) {
            peaks = mlp_higher(peaks, value, MLP_LANES);
        } else if (MLP_RARELY(value > peaks)) {
            peaks = value;
            MLP_OPAQUE(peaks); /* a branch that is not taken is the fastest way */
        }
    });
    return mlp_higher(mlp_lane(peaks, 0, MLP_LANES), mlp_lane(peaks, 1, MLP_LANES), 1);
}

/* Heights are counted from `least`, which is the base unless that lies below INT16_MIN, and so below every level. */
typedef struct {
    int least, sunk; /* the base is least - sunk */
} mlp_base_t;

/* Adds the heights of so many frames to the sum of each lane's band. */
MLP_INLINE void mlp_add_heights(int32_t *sums, const int16_t *levels, int count, int width, int least, int lanes) {
    int heights = 0;
    least = mlp_in_each_lane(least, lanes);
    MLP_EACH_VALUE(levels, count, width, lanes, heights = mlp_add_excess(heights, value, least, lanes));
    sums[0] += mlp_lane(heights, 0, lanes);
    sums[1] += mlp_lane(heights, 1, lanes);
}

/* The level beyond which a band stands out. It is above INT16_MIN, since the margin outweighs the share's rounding. */
MLP_INLINE void mlp_usual_level(const mlp_slices_t *stage, const int16_t *levels, mlp_base_t base, int16_t *usual,
                                int lanes) {
    const int width = stage->width, rest = stage->frames % MLP_SLICE_TERMS;
    int32_t sums[2] = {0, 0};
    for (int first = rest; first < stage->frames; first += MLP_SLICE_TERMS)
        mlp_add_heights(sums, levels + first * width, MLP_SLICE_TERMS, width, base.least, lanes);
    mlp_add_heights(sums, levels, rest, width, base.least, lanes);
    MLP_UNROLL(lane, lanes, {
        const int mean = mlp_narrow((sums[lane % 2] + (int32_t)stage->frames * base.sunk) * stage->share, MLP_SHARE_BITS);
        const int32_t level = (int32_t)base.least + (mean + MLP_SLICE_MARGIN - base.sunk);
        usual[lane] = (int16_t)(level < INT16_MAX ? level : INT16_MAX);
    });
}

/* By how much so many bands of a frame stand out. */
MLP_INLINE int mlp_weigh_bands(const int16_t *levels, const int16_t *usual, int count) {
    int sums = 0;
    MLP_EACH_VALUE(levels, count / MLP_LANES, MLP_LANES, MLP_LANES, {
        sums = mlp_add_excess(sums, value, mlp_load_lanes(usual, MLP_LANES), MLP_LANES);
        usual += MLP_LANES;
    });
    if (MLP_LANES > 1) sums = mlp_lane(sums, 0, MLP_LANES) + mlp_lane(sums, 1, MLP_LANES);
    return count % MLP_LANES ? mlp_add_excess(sums, levels[count - 1], *usual, 1) : sums;
}

/* Fills in each frame's weight, and returns their sum. */
MLP_PHASE int32_t mlp_weigh_frames(const int16_t *levels, const int16_t *usual, int frames, int width, int32_t *weights) {
    const int rest = width % MLP_SLICE_TERMS;
    int32_t total = 0;
    for (const int32_t *const end = weights + frames; weights != end; levels += width) {
        int32_t weight = 1 + mlp_weigh_bands(levels, usual, rest);
        for (int first = rest; first < width; first += MLP_SLICE_TERMS)
            weight += mlp_weigh_bands(levels + first, usual + first, MLP_SLICE_TERMS);
        total += *weights++ = weight;
        MLP_OPAQUE(weights); /* or each frame gets code of its own */
    }
    return total;
}

MLP_INLINE void mlp_add_points(const mlp_slices_t *stage, const int16_t *const *frames, int band, mlp_base_t base,
                               int16_t *outputs, int lanes) {
    int heights = mlp_in_each_lane(MLP_SLICE_POINTS * base.sunk, lanes);
    MLP_UNROLL(k, MLP_SLICE_POINTS, {
        const int levels = mlp_load_lanes(frames[k % MLP_SLICE_POINTS] + band, lanes);
        heights = mlp_add_excess(heights, levels, mlp_in_each_lane(base.least, lanes), lanes);
    });
    MLP_UNROLL(lane, lanes, {
        const int sum = mlp_lane(heights, lane, lanes), mean = (int)((unsigned)sum / MLP_SLICE_POINTS);
        outputs[band + lane] = (int16_t)(stage->keeps_level ? base.least + (mean - base.sunk) : sum);
    });
}

MLP_INLINE void mlp_run_slices(const mlp_slices_t *stage, const int16_t *inputs, int16_t *outputs, int32_t *scratch) {
    const int width = stage->width, halves = 2 * MLP_SLICE_POINTS * stage->slices;
    const int32_t deepest = (int32_t)mlp_peak_level(inputs, stage->frames * width) - MLP_SLICE_DEEPEST;
    const int least = deepest < INT16_MIN ? INT16_MIN : (int)deepest;
    const mlp_base_t base = {least, (int)(least - deepest)};
    int16_t *const usual = outputs; /* until the first slice is written */
    MLP_EACH_COLUMN(width, mlp_usual_level(stage, inputs + column, base, usual + column, lanes));
    const int32_t total = mlp_weigh_frames(inputs, usual, stage->frames, width, scratch);
    /* How far the next point lies beyond the end of this frame, in weight times `halves`. */
    int32_t ahead = total - halves * *scratch;
    for (const int16_t *const end = outputs + stage->slices * width; outputs != end; outputs += width) {
        const int16_t *frames[MLP_SLICE_POINTS];
        MLP_OPAQUE(outputs); /* or each slice gets code of its own */
        for (int point = 0; point < MLP_SLICE_POINTS; point++, ahead += 2 * total) {
            for (; ahead >= 0; inputs += width) {
                ahead -= halves * *++scratch;
                MLP_OPAQUE(inputs);
            }
            frames[point] = inputs;
        }
        MLP_EACH_COLUMN(width, mlp_add_points(stage, frames, column, base, outputs, lanes));
    }
}

#endif
