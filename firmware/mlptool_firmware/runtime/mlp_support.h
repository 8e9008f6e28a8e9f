/* What differs between compilers: inlining, unrolling and hints to the optimiser. */
#ifndef MLP_SUPPORT_H
#define MLP_SUPPORT_H

#include <stdint.h>

#include "mlp_core.h"
#include "mlp_flash.h"

/* Whether there are the Cortex-M4's instructions for two 16-bit numbers at a time. */
#define MLP_HAS_DSP (MLP_CORE == MLP_CORE_M4 || MLP_CORE == MLP_CORE_HELIUM)

/* Inlining lets the compiler see a layer's sizes as constants and drop the code that it does not need. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define MLP_INLINE static inline __attribute__((always_inline, unused))
#elif defined(__GNUC__)
#define MLP_INLINE static inline __attribute__((unused))
#else
#define MLP_INLINE static inline
#endif

#ifdef __GNUC__
#define MLP_OUT_OF_LINE static __attribute__((noinline))
#define MLP_RARELY(condition) __builtin_expect(!!(condition), 0)
/* Hides a value from the optimiser, where what it would make of it is slower. */
#define MLP_OPAQUE(value) __asm__("" : "+r"(value))
/* The value is worked out here, before what follows begins. */
#define MLP_SETTLE(value) __asm__ volatile("" : "+r"(value))
/* No load or store moves across it. */
#define MLP_BARRIER() __asm__ volatile("" ::: "memory")
#else
#define MLP_OUT_OF_LINE static
#define MLP_RARELY(condition) (condition)
#define MLP_OPAQUE(value) (void)0
#define MLP_SETTLE(value) (void)0
#define MLP_BARRIER() (void)0
#endif

/* With enough registers, a loop does the work of two passes over the data. With few, each phase is a function of its
 * own, so that its loop has them all; and an AVR reaches a variable quickly only if no scratch space lies in the
 * same frame. */
#if MLP_CORE == MLP_CORE_M0PLUS || defined(__AVR__)
#define MLP_JOINS_PASSES 0
#define MLP_PHASE MLP_OUT_OF_LINE
#else
#define MLP_JOINS_PASSES 1
#define MLP_PHASE MLP_INLINE
#endif

/* On Thumb-2, a load that follows another takes one cycle and not two. */
#define MLP_LOADS_IN_RUNS (MLP_CORE == MLP_CORE_M3 || MLP_HAS_DSP)

/* Keeps gcc from packing two stores into one word, which costs more than it saves. */
#if defined(__GNUC__) && !defined(__clang__)
#define MLP_STORE_NOW(variable) __asm__("" : "+m"(variable))
#else
#define MLP_STORE_NOW(variable) (void)0
#endif

/* Keeps clang from turning a pointer that moves into a base and an index. */
#ifdef __clang__
#define MLP_KEEP_POINTER(pointer) MLP_OPAQUE(pointer)
#else
#define MLP_KEEP_POINTER(pointer) (void)0
#endif

/* Copies from the front. The loop is kept from becoming a call of memmove, since there may be no library. */
#define MLP_COPY(type, destination, source, count)                            \
    do {                                                                      \
        type *to_ = (destination);                                            \
        for (const type *from_ = (source), *end_ = from_ + (count); from_ != end_;) { \
            *to_++ = *from_++;                                                \
            MLP_OPAQUE(to_);                                                  \
        }                                                                     \
    } while (0)

/* The same for memset. */
#define MLP_CLEAR(array, count)            \
    for (int k_ = 0; k_ < (count); k_++) { \
        (array)[k_] = 0;                   \
        MLP_OPAQUE(k_);                    \
    }

/* Moves 16 bytes at a time, from the front, where this core can do so in whole words. Returns how many it moved. */
MLP_INLINE unsigned mlp_move_words(void *destination, const void *source, unsigned bytes) {
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv) || defined(__XTENSA__))
#ifdef __ARM_FEATURE_UNALIGNED
    typedef uint32_t __attribute__((aligned(1), may_alias)) word_t;
#else
    typedef uint32_t __attribute__((may_alias)) word_t;
    if (((uintptr_t)destination | (uintptr_t)source) & 3) return 0;
#endif
    const word_t *from = (const word_t *)source;
    for (word_t *to = (word_t *)destination, *const end = to + bytes / 16 * 4; to != end;) {
#if MLP_CORE == MLP_CORE_M0PLUS && defined(__OPTIMIZE__)
        __asm__ volatile("ldmia %1!, {r3-r6}\n stmia %0!, {r3-r6}"
                         : "+l"(to), "+l"(from) : : "r3", "r4", "r5", "r6", "memory");
#else
        const uint32_t a = from[0], b = from[1], c = from[2], d = from[3];
        MLP_BARRIER(); /* loads in a row take half the time */
        to[0] = a, to[1] = b, to[2] = c, to[3] = d;
        to += 4, from += 4;
        MLP_OPAQUE(to);
#endif
    }
    return bytes / 16 * 16;
#else
    (void)destination, (void)source, (void)bytes;
    return 0;
#endif
}

/* As MLP_COPY, but faster, for what a stream moves at every hop. */
#define MLP_MOVE(type, destination, source, count)                                                          \
    do {                                                                                                    \
        type *at_ = (destination);                                                                          \
        const type *next_ = (source);                                                                       \
        const unsigned moved_ = mlp_move_words(at_, next_, (count) * (unsigned)sizeof(type)) / sizeof(type); \
        at_ += moved_, next_ += moved_;                                                                     \
        for (type *const rest_ = at_ + ((count) - moved_) / 8 * 8; at_ != rest_; at_ += 8, next_ += 8) {    \
            MLP_UNROLL(k_, 8, at_[k_] = next_[k_]; MLP_OPAQUE(next_));                                      \
            MLP_OPAQUE(at_);                                                                                \
        }                                                                                                   \
        MLP_COPY(type, at_, next_, (count) % 8);                                                            \
    } while (0)

/* Drops the first `dropped` items of an array, and moves the next `count` to its start. */
#define MLP_SLIDE(type, array, dropped, count) MLP_MOVE(type, array, (array) + (dropped), count)

/* Runs the statement for k = 0 .. count - 1, up to 8, with no loop: -Os unrolls nothing by itself. */
#define MLP_UNROLL(k, count, ...)                                               \
    do {                                                                        \
        MLP_STEP_(k, 0, count, __VA_ARGS__) MLP_STEP_(k, 1, count, __VA_ARGS__) \
        MLP_STEP_(k, 2, count, __VA_ARGS__) MLP_STEP_(k, 3, count, __VA_ARGS__) \
        MLP_STEP_(k, 4, count, __VA_ARGS__) MLP_STEP_(k, 5, count, __VA_ARGS__) \
        MLP_STEP_(k, 6, count, __VA_ARGS__) MLP_STEP_(k, 7, count, __VA_ARGS__) \
    } while (0)
#define MLP_STEP_(k, value, count, ...) \
    if (value < (count)) {              \
        const int k = value;            \
        __VA_ARGS__;                    \
    }

#endif
