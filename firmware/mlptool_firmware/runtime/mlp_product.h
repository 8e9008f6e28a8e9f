/* Products of two 16-bit numbers. On an AVR, compiled C would call a library routine that takes twice as long. */
#ifndef MLP_PRODUCT_H
#define MLP_PRODUCT_H

#include "mlp_support.h"

#if MLP_CORE == MLP_CORE_AVR

/* Each multiplication leaves two bytes in r1:r0, and MULSU leaves their sign in the carry. %A to %D are an operand's
 * bytes from the lowest; %1 is a zero, since r1 is not one meanwhile. */
#define MLP_MIDDLE_PRODUCTS                                                       \
    "mulsu %B2, %A3\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"    \
    "mulsu %B3, %A2\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"    \
    "clr r1"

MLP_INLINE int32_t mlp_product(int x, int y) {
    int32_t product;
    __asm__("muls %B2, %B3\n movw %C0, r0\n"
            "mul %A2, %A3\n movw %A0, r0\n" MLP_MIDDLE_PRODUCTS
            : "=&r"(product)
            : "r"((uint8_t)0), "a"(x), "a"(y));
    return product;
}

MLP_INLINE int32_t mlp_add_product(int32_t sum, int x, int y) {
    __asm__("muls %B2, %B3\n add %C0, r0\n adc %D0, r1\n"
            "mul %A2, %A3\n add %A0, r0\n adc %B0, r1\n adc %C0, %1\n adc %D0, %1\n" MLP_MIDDLE_PRODUCTS
            : "+&r"(sum)
            : "r"((uint8_t)0), "a"(x), "a"(y));
    return sum;
}

MLP_INLINE int32_t mlp_subtract_product(int32_t sum, int x, int y) {
    __asm__("muls %B2, %B3\n sub %C0, r0\n sbc %D0, r1\n"
            "mul %A2, %A3\n sub %A0, r0\n sbc %B0, r1\n sbc %C0, %1\n sbc %D0, %1\n"
            "mulsu %B2, %A3\n adc %D0, %1\n sub %B0, r0\n sbc %C0, r1\n sbc %D0, %1\n"
            "mulsu %B3, %A2\n adc %D0, %1\n sub %B0, r0\n sbc %C0, r1\n sbc %D0, %1\n clr r1"
            : "+&r"(sum)
            : "r"((uint8_t)0), "a"(x), "a"(y));
    return sum;
}

/* The two middle products are equal, and FMULSU doubles one. */
MLP_INLINE int32_t mlp_add_square(int32_t sum, int x) {
    __asm__("muls %B2, %B2\n add %C0, r0\n adc %D0, r1\n"
            "mul %A2, %A2\n add %A0, r0\n adc %B0, r1\n adc %C0, %1\n adc %D0, %1\n"
            "fmulsu %B2, %A2\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n clr r1"
            : "+&r"(sum)
            : "r"((uint8_t)0), "a"(x));
    return sum;
}

#else

MLP_INLINE int32_t mlp_product(int x, int y) { return (int32_t)x * y; }

MLP_INLINE int32_t mlp_add_product(int32_t sum, int x, int y) { return sum + mlp_product(x, y); }

MLP_INLINE int32_t mlp_subtract_product(int32_t sum, int x, int y) { return sum - mlp_product(x, y); }

MLP_INLINE int32_t mlp_add_square(int32_t sum, int x) { return sum + mlp_product(x, x); }

#endif

/* (x - y) * factor */
MLP_INLINE int32_t mlp_scaled_difference(int x, int y, int factor) {
    if (sizeof(int) >= 4) return (int32_t)(x - y) * factor;
    return mlp_subtract_product(mlp_product(x, factor), y, factor); /* the difference may not fit an int */
}

#endif
