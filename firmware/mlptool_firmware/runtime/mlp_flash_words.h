/* Reading the flash of an ESP8266, where any load but that of an aligned word faults. */
#ifndef MLP_FLASH_WORDS_H
#define MLP_FLASH_WORDS_H

#include <stdint.h>

#define MLP_WORD_READER static inline __attribute__((always_inline, unused))

/* Word number `index`, from the one that holds `address`. It is assembly, so that the compiler cannot narrow it. */
MLP_WORD_READER uint32_t mlp_flash_word(const void *address, int is_aligned, int index) {
    const uint32_t *const words = (const uint32_t *)((uintptr_t)address & ~(uintptr_t)(is_aligned ? 0 : 3));
    uint32_t word;
    __asm__("l32i %0, %1" : "=r"(word) : "m"(words[index]));
    return word;
}

MLP_WORD_READER int32_t mlp_signed_field(uint32_t word, int lowest, int bits) {
    return (int32_t)(word << (32 - bits - lowest)) >> (32 - bits);
}

MLP_WORD_READER int32_t mlp_flash_number(const void *address, int bits) {
    return mlp_signed_field(mlp_flash_word(address, 0, 0) >> 8 * ((uintptr_t)address & 3), 0, bits);
}

/* Number `k` of a row. Neighbours come from the same words, which the compiler then loads only once. A row that is
 * not aligned is shifted out of two words at a time, the last of which may lie just past the array. */
MLP_WORD_READER int32_t mlp_flash_row_number(const void *row, int is_aligned, int bits, int k) {
    const int index = k * bits / 32;
    uint32_t word = mlp_flash_word(row, is_aligned, index);
    if (!is_aligned)
        __asm__("ssa8l %1\n src %0, %2, %3" : "=r"(word) : "r"(row), "r"(mlp_flash_word(row, 0, index + 1)), "r"(word));
    return mlp_signed_field(word, k * bits % 32, bits);
}

#endif
