/* A few numbers that sum up each channel of a window. It follows features/stages/statistics.py.
 * A sum has at most 2 ** 14 terms, each below 2 ** 16, so it stays below 2 ** 30. */
#ifndef MLP_STATISTICS_H
#define MLP_STATISTICS_H

#include "mlp_clamp.h"

#define MLP_STATISTICS_LOG_BITS 6

typedef struct {
    int count, channels, readings, stride, levels, slices, slice_bits;
} mlp_statistics_t;

/* The loops stand out of line, so that each has the registers to itself. Each takes a channel's first reading and its
 * last, and stops on that one, since a pointer one stride further would lie outside the window. */

/* Gives the minimum and the maximum, and returns the sum. */
MLP_OUT_OF_LINE int32_t mlp_survey(const int16_t *at, const int16_t *last, int stride, int16_t *extremes) {
    int low = *at, high = low;
    int32_t sum = low;
    while (at != last) {
        const int value = *(at += stride);
        sum += value;
        if (MLP_RARELY(value < low)) low = value;
        if (MLP_RARELY(value > high)) high = value;
    }
    extremes[0] = (int16_t)low;
    extremes[1] = (int16_t)high;
    return sum;
}

/* Counts the crossings of the mean, and returns the sum of all that lies above it. */
MLP_OUT_OF_LINE uint32_t mlp_excess(const int16_t *at, const int16_t *last, int stride, int mean, int16_t *crossings) {
    uint32_t sum = 0;
    int count = 0, value = *at;
    for (;;) { /* one inner loop for each side of the mean, so that going from one to the other is a crossing */
        if (value > mean) {
            do {
                sum += (unsigned)value - (unsigned)mean;
                if (at == last) return *crossings = (int16_t)count, sum;
            } while ((value = *(at += stride)) > mean);
        } else {
            do {
                if (at == last) return *crossings = (int16_t)count, sum;
            } while ((value = *(at += stride)) <= mean);
        }
        count++;
    }
}

/* Counts the readings that are higher than the one before, and returns the sum of all changes, up or down. */
MLP_OUT_OF_LINE uint32_t mlp_jerk(const int16_t *at, const int16_t *last, int stride, int16_t *rises) {
    const int first = *at;
    uint32_t climb = 0;
    int count = 0, before = first;
    while (at != last) {
        const int value = *(at += stride);
        if (value > before) {
            climb += (unsigned)value - (unsigned)before;
            count++;
        }
        before = value;
    }
    *rises = (int16_t)count;
    return 2 * climb - (uint32_t)((int32_t)before - first); /* the falls add up to the rises less the net change */
}

/* Counts the readings at which this channel and the one `back` before it lie on the same side of their means. */
MLP_OUT_OF_LINE int mlp_agreement(const int16_t *at, const int16_t *last, int stride, int mean, int back, int its_mean) {
    const int16_t *other = at - back;
    for (int count = 0;; at += stride, other += stride) {
#ifdef __AVR__ /* a difference of two readings does not fit its int */
        if ((*at > mean) == (*other > its_mean)) count++;
#else
        count += ((mean - *at) ^ (its_mean - *other)) >= 0;
#endif
        if (at == last) return count;
    }
}

/* sum / readings, rounded down, by long division. Counted from INT16_MIN, it is 16 bits with no sign. */
MLP_INLINE int mlp_mean(int32_t sum, int readings) {
    int32_t part = (int32_t)readings << 15, mean = INT16_MIN;
    sum += part;
    for (unsigned bit = 1u << 15; bit; bit >>= 1, part >>= 1) {
        if (sum >= part) {
            sum -= part;
            mean += (int32_t)bit;
        }
        MLP_OPAQUE(bit); /* or -O3 unrolls it into a kilobyte */
    }
    return (int)mean;
}

/* Of 1 + amount, to base 2, and straight between powers of two: the top bit's place, then the bits after it. */
MLP_OUT_OF_LINE int16_t mlp_rough_log(uint32_t amount) {
    const unsigned one = 1u << MLP_STATISTICS_LOG_BITS;
    unsigned level = (MLP_STATISTICS_LOG_BITS - 1) * one;
    for (amount++; amount < one; amount <<= 1) level -= one;
    for (; amount >= 2 * one; amount >>= 1) level += one;
    return (int16_t)(level + (unsigned)amount);
}

/* With two channels, gcc may not see that the first sets scratch[0] before the second reads it. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
MLP_INLINE void mlp_run_statistics(const mlp_statistics_t *stage, const int16_t *inputs, int16_t *outputs,
                                   int32_t *scratch) {
    const int stride = stage->stride, slice = stride << stage->slice_bits;
    int16_t extremes[2];
    for (int channel = 0; channel < stage->channels; channel++) {
        const int16_t *const first = inputs + channel, *const last = first + (stage->readings - 1) * stride;
        const int mean = mlp_mean(mlp_survey(first, last, stride, extremes), stage->readings);
        if (stage->levels) {
            *outputs++ = (int16_t)mean;
            *outputs++ = extremes[0];
            *outputs++ = extremes[1];
        }
        outputs[0] = mlp_rough_log((uint16_t)((uint16_t)extremes[1] - (uint16_t)mean));
        outputs[1] = mlp_rough_log((uint16_t)((uint16_t)mean - (uint16_t)extremes[0]));
        outputs[2] = mlp_rough_log(mlp_excess(first, last, stride, mean, outputs + 4));
        outputs[3] = mlp_rough_log(mlp_jerk(first, last, stride, outputs + 5));
        outputs += 6;
        /* scratch[0] is the mean of the channel before, and scratch[1] that of the one before that. */
        for (int back = channel < 2 ? channel : 2; back > 0; back--) {
            *outputs++ = (int16_t)mlp_agreement(first, last, stride, mean, back, (int)scratch[back - 1]);
            scratch[back] = scratch[back - 1];
        }
        scratch[0] = mean;
        for (int left = stage->slices; left > 0; left--) {
            const int16_t *const end = last - (left - 1) * slice;
            const int32_t height = mlp_survey(end - (slice - stride), end, stride, extremes) >> stage->slice_bits;
            *outputs++ = (int16_t)mlp_clamp(height - mean, 0, INT16_MIN, INT16_MAX);
        }
    }
}
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#endif
