/* The loops of mlp_fft.h for the Cortex-M0+, where compilers run out of the eight registers that can load and multiply.
 * A slot's word is | im | re + 32768 |. Its lower half is never negative, so whole words can be subtracted. */
#ifndef MLP_FFT_M0PLUS_H
#define MLP_FFT_M0PLUS_H

/* Runs a block of assembly, which finds its five arguments in r0 to r3 and ip, and leaves its result in r0. It saves
 * the registers itself, since some compiler flags reserve r7, r9 or r10. */
#define MLP_WITH_ALL_REGISTERS(a, b, c, d, e, text)                                             \
    register uintptr_t r0 __asm__("r0") = (uintptr_t)(a), r1 __asm__("r1") = (uintptr_t)(b);    \
    register uintptr_t r2 __asm__("r2") = (uintptr_t)(c), r3 __asm__("r3") = (uintptr_t)(d);    \
    register uintptr_t ip __asm__("ip") = (uintptr_t)(e);                                       \
    __asm__ volatile(".syntax unified\n push {r4-r7, lr}\n"                                     \
                     "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r4-r7}\n" text \
                     "pop {r3-r7}\n mov r8, r3\n mov r9, r4\n mov r10, r5\n mov r11, r6\n"      \
                     "movs r4, r7\n pop {r5-r7}\n pop {r3}\n mov lr, r3"                        \
                     : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(ip)                         \
                     :                                                                          \
                     : "cc", "memory")

/* MLP_WEIGHTED centres and weighs a reading into r4, and the one half a frame later, negated, into r5. Adding 2 ** 31
 * gives the real parts their offset.
 *
 *   r0  a reading          r2  gain      r7  a slot          r9   offset    r11  the next place    lr  2 ** 31
 *   r1  to the late one    r3  a weight  r8  to the next     r10  -top      ip   the slots
 *   stack: the weights' end */
#define MLP_WEIGHTED(at)                                                 \
    "movs r4, #0\n ldrsh r4, [r0, r4]\n ldrsh r5, [r0, r1]\n add r0, r8\n" \
    "ldrh r6, [r3, #" #at "]\n"                                          \
    "muls r4, r2, r4\n add r4, r9\n muls r4, r6, r4\n"                   \
    "muls r5, r2, r5\n add r5, r9\n add r6, r10\n muls r5, r6, r5\n"
#define MLP_SUM_AND_DIFFERENCE(at)                                       \
    "subs r6, r4, r5\n lsrs r6, r6, #16\n strh r6, [r7, #" #at "]\n"     \
    "adds r6, r4, r5\n lsrs r6, r6, #16\n strh r6, [r7, #4 + " #at "]\n"

MLP_OUT_OF_LINE void mlp_first_pass(const int16_t *readings, mlp_slot_t *slots, int frame_bits, int channels,
                                    mlp_centring_t centring, const int16_t *hann, const int16_t *places) {
    const uintptr_t more[] = {2u * (unsigned)channels, centring.offset, 0u - MLP_HANN_TOP, (uintptr_t)places};
    const uintptr_t first[] = {(unsigned)channels << frame_bits, centring.gain, (uintptr_t)hann};
    MLP_WITH_ALL_REGISTERS(readings, first, more, hann + (1 << (frame_bits - 1)), slots,
        "   push  {r3}\n"
        "   ldmia r2!, {r4-r7}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n"
        "   ldmia r1, {r1-r3}\n"
        "   movs  r4, #1\n lsls r4, r4, #31\n mov lr, r4\n"
        "1: mov   r6, r11\n ldrh r7, [r6]\n adds r6, #2\n mov r11, r6\n" /* the slot */
        "   lsls  r7, r7, #2\n add r7, ip\n"
            MLP_WEIGHTED(0) "add r4, lr\n" MLP_SUM_AND_DIFFERENCE(0)
            MLP_WEIGHTED(2) MLP_SUM_AND_DIFFERENCE(2)
        "   adds  r3, #4\n ldr r6, [sp]\n cmp r3, r6\n bne 1b\n"
        "   add   sp, #4\n");
}

/* b * twiddle takes three products: with k = (re + im) * cosine, its parts are k - im * (cosine - sine) and
 * k - re * (cosine + sine). A quarter of the circle further on, they change places, and the second its sign.
 *
 *   r0  a              r2  cosine           r7  cosine + sine    r9   16384            r11  three gaps    lr  -32768
 *   r1  from a to b    r3  cosine - sine    r8  ~65536           r10  one gap          ip   the slots' end
 *   stack: their length less one slot, the next twiddle, the twiddles' stride and their end; all in bytes */
#define MLP_BUTTERFLY(turning, re, im, step)                                                            \
    "ldr  r5, [r0, r1]\n uxth r4, r5\n add r4, lr\n asrs r5, r5, #16\n" /* b's parts */                 \
    "adds r6, r4, r5\n muls r6, r2, r6\n muls r5, r3, r5\n muls r4, r7, r4\n subs r4, r6, r4\n" turning \
    "asrs r6, " re ", #16\n asrs r5, " im ", #16\n lsls r5, r5, #16\n adds r5, r6, r5\n" /* turned b */ \
    "ldr  r4, [r0]\n mov r6, r8\n ands r6, r4\n asrs r6, r6, #1\n" /* a / 2, with half its offset */    \
    "subs r6, r6, r5\n subs r4, r4, r6\n add r6, r9\n add r4, r9\n"                                     \
    "str  r6, [r0, r1]\n str r4, [r0]\n add r0, " step "\n"

MLP_OUT_OF_LINE void mlp_fft_pass(mlp_slot_t *slots, int count, int gap, const int16_t *twiddles, int stride) {
    MLP_WITH_ALL_REGISTERS(slots, 8 * gap, twiddles, 2 * stride, 4 * count,
        "   mov   r4, ip\n add ip, r0\n"
        "   lsrs  r7, r4, #1\n adds r7, r7, r2\n subs r4, #4\n movs r5, r2\n movs r6, r3\n push {r4-r7}\n"
        "   lsrs  r4, r1, #1\n mov r10, r4\n adds r4, r4, r1\n mov r11, r4\n"
        "   movs  r4, #1\n lsls r4, r4, #14\n mov r9, r4\n lsls r4, r4, #1\n rsbs r6, r4, #0\n mov lr, r6\n"
        "   lsls  r4, r4, #1\n mvns r4, r4\n mov r8, r4\n"
        "1: ldrh  r2, [r5]\n ldrh r3, [r5, #2]\n" /* no twiddle in the table is negative */
        "   adds  r7, r2, r3\n subs r3, r2, r3\n"
        "2:"    MLP_BUTTERFLY("subs r5, r6, r5\n", "r5", "r4", "r10")
                MLP_BUTTERFLY("subs r5, r5, r6\n", "r4", "r5", "r11")
        "   cmp   r0, ip\n bcc 2b\n"
        "   mov   r4, sp\n ldmia r4, {r4-r7}\n" /* back to the next slot, with the next twiddle */
        "   subs  r0, r0, r4\n adds r5, r5, r6\n str r5, [sp, #4]\n cmp r5, r7\n bne 1b\n"
        "   add   sp, #16\n");
}

/* Takes the butterfly for one part of `even`, and adds the squares of its two results to the sums. */
#define MLP_ADD_SQUARES(even, turned)                                                         \
    "asrs " turned ", " turned ", #16\n mov r4, " even "\n asrs r5, r4, #1\n subs r5, r5, " turned "\n" \
    "subs r4, r4, r5\n muls r4, r4, r4\n add r10, r4\n muls r5, r5, r5\n add r11, r5\n"

/*   r0  lower    r2  a twiddle    r8  even's re    r10  the lower sum    ip  -32768
 *   r1  upper                     r9  even's im    r11  the upper sum */
MLP_OUT_OF_LINE uint32_t mlp_fft_powers(mlp_slot_t *slots, int count, const int16_t *twiddles) {
    slots[count].word = slots->word;
    MLP_WITH_ALL_REGISTERS(slots, slots + count, twiddles, 0, -32768,
        "   mov  r10, r3\n mov r11, r3\n"
        "1: ldr  r3, [r0]\n uxth r5, r3\n asrs r3, r3, #16\n"
        "   ldr  r4, [r1]\n uxth r6, r4\n asrs r4, r4, #16\n"
        "   subs r5, r5, r6\n asrs r5, r5, #1\n adds r6, r6, r5\n add r6, ip\n mov r8, r6\n" /* odd's re in r5 */
        "   adds r3, r3, r4\n asrs r3, r3, #1\n subs r4, r3, r4\n mov r9, r4\n"              /* and its im in r3 */
        "   ldrh r4, [r2]\n ldrh r6, [r2, #2]\n adds r2, #4\n"
        "   movs r7, r4\n muls r7, r3, r7\n muls r4, r5, r4\n muls r5, r6, r5\n muls r3, r6, r3\n"
        "   subs r7, r7, r5\n adds r3, r3, r4\n rsbs r3, r3, #0\n" /* turned odd */
        "   mov  r6, r11\n" MLP_ADD_SQUARES("r8", "r7") MLP_ADD_SQUARES("r9", "r3")
        "   mov  r4, r10\n stmia r0!, {r4}\n str r6, [r1]\n"
        "   subs r1, #4\n cmp r0, r1\n bls 1b\n"
        "   mov  r0, r11\n");
    return (uint32_t)r0;
}

#endif
