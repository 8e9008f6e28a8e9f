/* Loops over 16-bit numbers. A core with DSP instructions takes two at once, as the two lanes of a register. */
#ifndef MLP_LANES_H
#define MLP_LANES_H

#include "mlp_support.h"

#if MLP_HAS_DSP
#define MLP_LANES 2

/* mlp_NAME(x, y) is that instruction. gcc has had intrinsics for them only since version 10. */
#define MLP_INSTRUCTION(name, text)                          \
    MLP_INLINE int32_t mlp_##name(int32_t x, int32_t y) {    \
        int32_t result;                                      \
        __asm__(text : "=r"(result) : "r"(x), "r"(y));       \
        return result;                                       \
    }
MLP_INSTRUCTION(lows, "pkhbt %0, %1, %2, lsl #16")                       /* | low y | low x | */
MLP_INSTRUCTION(excess_halves, "qsub16 %0, %1, %2\n usat16 %0, #15, %0") /* max(x - y, 0), in each half */

/* SSUB16 compares both halves, and SEL picks by the outcome. */
MLP_INLINE int32_t mlp_higher_halves(int32_t x, int32_t y) {
    int32_t difference;
    __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(x), "=&r"(difference) : "r"(y));
    return x;
}

/* Two neighbours in one load, which this core does at any address. */
MLP_INLINE int32_t mlp_both(const int16_t *pair) {
    typedef int32_t __attribute__((aligned(2), may_alias)) halves_t;
    return *(const halves_t *)pair;
}

#define MLP_IN_LANES(lanes, two, one) ((lanes) == 2 ? (int)(two) : (one))
#else
#define MLP_LANES 1
#define MLP_IN_LANES(lanes, two, one) ((void)(lanes), (one))
#endif

/* In all of these, `lanes` is 1 or MLP_LANES. */
MLP_INLINE int mlp_load_lanes(const int16_t *at, int lanes) { return MLP_IN_LANES(lanes, mlp_both(at), *at); }

MLP_INLINE int mlp_in_each_lane(int value, int lanes) { return MLP_IN_LANES(lanes, mlp_lows(value, value), value); }

MLP_INLINE int mlp_lane(int values, int lane, int lanes) {
    return MLP_IN_LANES(lanes, lane ? values >> 8 >> 8 : (int16_t)values, ((void)lane, values));
}

MLP_INLINE int mlp_higher(int a, int b, int lanes) { return MLP_IN_LANES(lanes, mlp_higher_halves(a, b), a > b ? a : b); }

/* sum + max(a - b, 0). Each lane of the result must stay below 2 ** 15. */
MLP_INLINE int mlp_add_excess(int sum, int a, int b, int lanes) {
#if MLP_CORE == MLP_CORE_M3 || MLP_HAS_DSP
    int excess;
    __asm__("sub %0, %1, %2\n bic %0, %0, %0, asr #31" : "=r"(excess) : "r"(a), "r"(b));
    sum += MLP_IN_LANES(lanes, mlp_excess_halves(a, b), excess);
    MLP_OPAQUE(sum);
#else
    (void)lanes;
    if (a > b) {
        sum += a - b;
        MLP_OPAQUE(sum); /* a branch is the shortest way */
    }
#endif
    return sum;
}

/* Runs `statement` for the `column`s of a row, `lanes` at a time. The last of an odd number comes alone. */
#define MLP_EACH_COLUMN(width, statement)                                          \
    do {                                                                           \
        for (int column = 0; column + MLP_LANES <= (width); column += MLP_LANES) { \
            const int lanes = MLP_LANES;                                           \
            statement;                                                             \
            MLP_OPAQUE(column); /* or each gets code of its own */                 \
        }                                                                          \
        if ((width) % MLP_LANES) {                                                 \
            const int column = (width) - 1, lanes = 1;                             \
            statement;                                                             \
        }                                                                          \
    } while (0)

MLP_INLINE void mlp_load_run(int *values, const int16_t *at, int count, int stride, int lanes) {
    MLP_UNROLL(k, count < 4 ? count : 4, values[k % 4] = mlp_load_lanes(at + k * stride, lanes));
    MLP_UNROLL(k, count < 4 ? count : 4, MLP_SETTLE(values[k % 4]));
}

/* An AVR has little flash, and a Cortex-M0+ needs a register for each offset beyond 255. */
MLP_INLINE int mlp_group_size(int stride) {
    return sizeof(int) < 4 || (MLP_CORE == MLP_CORE_M0PLUS && stride > 18) ? 4 : 8;
}

/* Runs `statement` for each `value` of so many, which lie `stride` apart. It is unrolled, since a loop would cost as
 * much as its body. */
#define MLP_EACH_VALUE(first, count, stride, lanes, statement)                                                    \
    do {                                                                                                          \
        const int group_ = mlp_group_size(stride), whole_ = (int)((unsigned)(count) / (unsigned)group_);          \
        const int16_t *at_ = (first);                                                                             \
        for (int left_ = whole_; left_; left_--) {                                                                \
            MLP_VALUES_(group_, stride, lanes, statement);                                                        \
            at_ = (const int16_t *)((uintptr_t)at_ + 2u * (unsigned)(group_ * (stride))); /* it may pass the end */ \
            MLP_OPAQUE(at_);                                                                                      \
            if (whole_ > 1) MLP_OPAQUE(left_);                                                                    \
        }                                                                                                         \
        MLP_VALUES_((count) - whole_ * group_, stride, lanes, statement);                                         \
    } while (0)
#define MLP_VALUES_(count, stride, lanes, statement)                                                              \
    do {                                                                                                          \
        int run_[4] = {0, 0, 0, 0};                                                                               \
        MLP_UNROLL(k_, count, {                                                                                   \
            if (MLP_LOADS_IN_RUNS && k_ % 4 == 0)                                                                 \
                mlp_load_run(run_, at_ + k_ * (stride), (count) - k_, stride, lanes);                             \
            const int value = MLP_LOADS_IN_RUNS ? run_[k_ % 4] : at_[k_ * (stride)];                               \
            statement;                                                                                            \
        });                                                                                                       \
    } while (0)

#endif
