/* Which kernels this compiler and chip get. Read by C and by the assembler.
 * Define MLP_PORTABLE for every file to use plain C on any chip. */
#ifndef MLP_CORE_H
#define MLP_CORE_H

#define MLP_RUNTIME_VERSION 1

#define MLP_ANY 0
#define MLP_M0PLUS 1 /* also M0 and M23 */
#define MLP_M3 2
#define MLP_M4 3 /* also M7, M33 and M55 */
#define MLP_RV32 4
#define MLP_AVR 5

#if defined(MLP_PORTABLE) || !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN) || defined(__ARM_RWPI)
#define MLP_CORE MLP_ANY
#elif defined(__ARM_ARCH_ISA_THUMB) && !defined(__ARM_ARCH_ISA_ARM) && !defined(__ARMCC_VERSION)
#if defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED)
#define MLP_CORE MLP_M4
#elif __ARM_ARCH_ISA_THUMB == 2
#define MLP_CORE MLP_M3
#else
#define MLP_CORE MLP_M0PLUS
#endif
#elif defined(__riscv_mul) && __riscv_xlen == 32 && !defined(__riscv_32e)
#define MLP_CORE MLP_RV32
#elif defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && !defined(__AVR_PM_BASE_ADDRESS__) && !defined(__clang__)
#define MLP_CORE MLP_AVR
#else
#define MLP_CORE MLP_ANY
#endif

/* How a layer's inputs reach its kernel. Every method gives the same sums. */
#define MLP_DENSE 0       /* all of them, as they are */
#define MLP_TEST_ZEROS 1  /* the same, and the portable kernel jumps over each zero */
#define MLP_SKIP_ZEROS 2  /* a list of those that are not zero */
#define MLP_SKIP_PAIRS 3  /* a list of the neighbouring pairs that are not both zero */
#define MLP_ONES 4        /* a list of the one-bit inputs that are set: no multiplying */
#define MLP_ONES_PACKED 5 /* the same, where sums fit 16 bits and are added two to a word */

#endif
