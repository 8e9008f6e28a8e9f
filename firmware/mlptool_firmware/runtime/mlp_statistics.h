/* A few numbers that sum up each channel of a window. It follows features/stages/statistics.py.
 * A sum has at most 2 ** 14 terms, each below 2 ** 16, so it stays below 2 ** 30. */
#ifndef MLP_STATISTICS_H
#define MLP_STATISTICS_H

#include "mlp_clamp.h"
#include "mlp_extent.h"
#include "mlp_lanes.h"
#include "mlp_logarithm.h"

#define MLP_STATISTICS_LOG_BITS 6

/* A bit for each reading, which is 1 if that lies above the mean. The latest is the lowest. */
#ifdef __AVR__
typedef uint16_t __attribute__((may_alias)) mlp_sides_t;
#else
typedef uint32_t mlp_sides_t;
#endif
#define MLP_SIDES_IN_A_WORD (8 * (int)sizeof(mlp_sides_t))

typedef struct {
    int count, channels, readings, stride, levels, slices, slice_bits;
} mlp_statistics_t;

/* Adds to `excess` by how much the value lies above the level, and returns 1 if it does. */
MLP_INLINE unsigned mlp_is_above(int value, int level, uint32_t *excess) {
#ifdef __AVR__ /* a difference of two readings does not fit its int */
    if (value <= level) return 0;
    *excess += (unsigned)value - (unsigned)level;
    return 1;
#else /* with no branch, since noise takes either way half of the time */
    const int32_t shortfall = (int32_t)level - value, all_ones = shortfall >> 31;
    *excess -= (uint32_t)(shortfall & all_ones);
    MLP_OPAQUE(*excess);
    return 0u - (unsigned)all_ones;
#endif
}

/* The two passes that need no mean. They are one where there are enough registers. */
typedef struct {
    mlp_extent_t extent;
    uint32_t climb; /* the sum of all changes upward */
    unsigned rises;
} mlp_survey_t;

MLP_INLINE void mlp_survey(const int16_t *readings, int count, int stride, mlp_survey_t *found, int extent, int changes) {
    int32_t total = 0;
    uint32_t climb = 0;
    unsigned range = 0, rises = 0;
    int lowest = *readings, before = lowest;
    MLP_EACH_VALUE(readings, count, stride, 1, {
        if (changes) rises += mlp_is_above(value, before, &climb);
        if (changes) MLP_OPAQUE(rises);
        before = value;
        if (extent) total += value;
        if (extent) mlp_widen(&lowest, &range, value);
    });
    if (extent) found->extent.total = total, found->extent.lowest = lowest, found->extent.highest = lowest + (int32_t)range;
    if (changes) found->climb = climb, found->rises = rises;
}

MLP_OUT_OF_LINE int mlp_count_bits(mlp_sides_t bits) {
    bits -= bits >> 1 & (mlp_sides_t)0x55555555u;
    bits = (bits & (mlp_sides_t)0x33333333u) + (bits >> 2 & (mlp_sides_t)0x33333333u);
    bits = (bits + (bits >> 4)) & (mlp_sides_t)0x0F0F0F0Fu;
    if (sizeof bits > 2) bits += bits >> 8 >> 8;
    return (uint8_t)(bits + (bits >> 8));
}

/* `excess` gets all that lies above the mean. */
MLP_PHASE mlp_sides_t mlp_sides(const int16_t *readings, int count, int stride, int mean, uint32_t *excess) {
    mlp_sides_t sides = 0;
    uint32_t sum = *excess;
    MLP_EACH_VALUE(readings, count, stride, 1, {
        sides = 2 * sides + mlp_is_above(value, mean, &sum);
        MLP_OPAQUE(sides);
    });
    *excess = sum;
    return sides;
}

MLP_PHASE void mlp_survey_extent(const int16_t *readings, int count, int stride, mlp_survey_t *found) {
    mlp_survey(readings, count, stride, found, 1, MLP_JOINS_PASSES);
}

MLP_PHASE void mlp_survey_changes(const int16_t *readings, int count, int stride, mlp_survey_t *found) {
    if (!MLP_JOINS_PASSES) mlp_survey(readings, count, stride, found, 0, 1);
}

/* sum / readings, rounded down. Counted from INT16_MIN, it is 16 bits with no sign. */
MLP_INLINE int mlp_mean(int32_t sum, int readings) {
    int32_t part = (int32_t)readings << 15, mean = INT16_MIN;
    sum += part;
#if defined(__ARM_FEATURE_IDIV) || defined(__riscv_div)
    mean += (int32_t)((uint32_t)sum / (uint32_t)readings);
#else
    for (unsigned bit = 1u << 15; bit; bit >>= 1, part >>= 1) {
        if (sum >= part) {
            sum -= part;
            mean += (int32_t)bit;
        }
        MLP_OPAQUE(bit); /* or -O3 unrolls it into a kilobyte */
    }
#endif
    return (int)mean;
}

/* Of 1 + amount, to base 2, and straight between powers of two: the top bit's place, then the bits after it. */
MLP_OUT_OF_LINE int16_t mlp_rough_log(uint32_t amount) {
    amount++;
    const int top = 31 - mlp_normalise(&amount);
    return (int16_t)((top - 1) * (1 << MLP_STATISTICS_LOG_BITS) + ((uint16_t)(amount >> 16) >> (15 - MLP_STATISTICS_LOG_BITS)));
}

/* The scratch space has the sides of the channel before and of the one before that, word by word. */
#if defined(__GNUC__) && !defined(__clang__) /* it may not see that one channel sets them before the next reads them */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
MLP_INLINE void mlp_run_statistics(const mlp_statistics_t *stage, const int16_t *inputs, int16_t *outputs,
                                   int32_t *scratch) {
    const int stride = stage->stride, readings = stage->readings, kept = stage->channels > 2 ? 2 : stage->channels - 1;
    for (int channel = 0; channel < stage->channels; channel++) {
        const int16_t *const first = inputs + channel;
        const int partners = channel < kept ? channel : kept;
        mlp_survey_t found;
        mlp_survey_extent(first, readings, stride, &found);
        mlp_survey_changes(first, readings, stride, &found);
        const int mean = mlp_mean(found.extent.total, readings);
        if (stage->levels) {
            *outputs++ = (int16_t)mean;
            *outputs++ = (int16_t)found.extent.lowest;
            *outputs++ = (int16_t)found.extent.highest;
        }
        outputs[0] = mlp_rough_log((uint32_t)(found.extent.highest - mean));
        outputs[1] = mlp_rough_log((uint32_t)(mean - found.extent.lowest));
        /* The falls add up to the rises less the net change. */
        outputs[3] = mlp_rough_log(2 * found.climb - (uint32_t)((int32_t)first[(readings - 1) * stride] - *first));
        outputs[5] = (int16_t)found.rises;

        uint32_t excess = 0;
        mlp_sides_t before = *first > mean, *earlier = (mlp_sides_t *)scratch;
        int crossings = 0, against_last = 0, against_other = 0;
        for (int done = 0; done < readings; done += MLP_SIDES_IN_A_WORD) {
            const int left = readings - done, is_whole = readings % MLP_SIDES_IN_A_WORD == 0 || left >= MLP_SIDES_IN_A_WORD;
            const int count = is_whole ? MLP_SIDES_IN_A_WORD : readings % MLP_SIDES_IN_A_WORD;
            const mlp_sides_t sides = mlp_sides(first + done * stride, count, stride, mean, &excess);
            crossings += mlp_count_bits(sides ^ (sides >> 1 | before << (count - 1)));
            before = sides & 1;
            if (partners > 0) against_last += mlp_count_bits(sides ^ earlier[0]);
            if (partners > 1) against_other += mlp_count_bits(sides ^ earlier[1]);
            if (kept > 1 && partners > 0) earlier[1] = earlier[0];
            if (kept > 0) earlier[0] = sides, earlier += kept;
            MLP_OPAQUE(done);
        }
        outputs[2] = mlp_rough_log(excess);
        outputs[4] = (int16_t)crossings;
        outputs += 6;
        if (partners > 1) *outputs++ = (int16_t)(readings - against_other);
        if (partners > 0) *outputs++ = (int16_t)(readings - against_last);

        for (int left = stage->slices; left > 0; left--) {
            int32_t sum = 0;
            MLP_EACH_VALUE(first + (readings - (left << stage->slice_bits)) * stride, 1 << stage->slice_bits, stride, 1, sum += value);
            *outputs++ = (int16_t)mlp_clamp((sum >> stage->slice_bits) - mean, 0, INT16_MIN, INT16_MAX);
            MLP_OPAQUE(left);
        }
    }
}
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#endif
