/* Between the user's floats and a model's integers. None of this is linked unless it is called. */
#ifndef MLP_FLOAT_H
#define MLP_FLOAT_H

#include <stdint.h>

#include "mlp_flash.h"

/* Rounds as the desktop does. Doubling leaves no addition that a compiler could fuse with the product, and
 * `volatile` makes each step a float, also where a compiler may reorder them or keep more digits. */
static inline int32_t mlp_encode(float raw, float centre, float double_gain, int32_t low, int32_t high) {
    const volatile float difference = raw - centre, product = difference * double_gain;
    const float doubled = product;
    if (doubled >= (float)(2 * high)) return high;
    if (!(doubled > (float)(2 * low))) return low; /* NaN too */
    const int32_t halves = (int32_t)doubled;
    return (halves + (halves > 0)) >> 1;
}

/* e ** x for x <= 0, to about 1e-5, without a maths library. */
static inline float mlp_exp(float x) {
    if (x < -30.0f) return 0.0f;
    x /= 32.0f;
    float power = 1.0f;
    for (int term = 6; term > 0; term--) power = 1.0f + power * x / (float)term;
    for (int doubling = 0; doubling < 5; doubling++) power *= power;
    return power;
}

/* Turns a classifier's outputs into shares of 1, in place. */
static inline void mlp_to_probabilities(float *values, int count, int softmax) {
    float highest = values[0], total = 0.0f;
    for (int k = 1; k < count; k++)
        if (values[k] > highest) highest = values[k];
    for (int k = 0; k < count; k++) {
        values[k] = softmax ? mlp_exp(values[k] - highest) : values[k] > 0.0f ? values[k] : 0.0f;
        total += values[k];
    }
    for (int k = 0; k < count; k++) values[k] = total > 0.0f ? values[k] / total : 1.0f / (float)count;
}

#endif
