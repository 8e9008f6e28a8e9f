/* AVR with MUL: weights come from flash a byte at a time, and each 8 x 8 product goes straight into its sum.
 * Short sums take three registers and others four, from r2 to r19. Weights are signed.
 *
 * r20 weight, r21 zero, r23:r22 input, r25:r24 end of the inputs or the tile's weights, X inputs, Y sums, Z flash.
 * The stack holds the list's address and the count of full tiles left. */
#define WEIGHT r20
#define ZERO r21

.macro mlp_add low, high, value
    .if \value
        subi \low, lo8(-(\value))
        sbci \high, hi8(-(\value))
    .endif
.endm

.macro mlp_saved_register op, number
    .if \number < 18 && \number < 2 + SIZE * OUTPUTS
        \op \number
    .endif
.endm

.macro mlp_enter
    .set SIZE, 4 - SHORT_SUMS
    mlp_each 16, mlp_saved_register, push, (2+K)
    push r28
    push r29
    movw r28, r24
    movw r26, r18
    .if METHOD == MLP_DENSE
        movw r30, r20
        movw r24, r18
        mlp_add r24, r25, (INPUTS*INPUT_BYTES)
    .else
        movw r24, r20
        push r18
        push r19
    .endif
    .if FULL_TILES > 1
        ldi r20, lo8(FULL_TILES)
        ldi r21, hi8(FULL_TILES)
        push r20
        push r21
    .endif
    clr ZERO
    movw r0, r22
.endm

.macro mlp_leave
    .rept 2 * ((FULL_TILES > 1) & 1) + 2 * ((METHOD != MLP_DENSE) & 1)
        pop r0
    .endr
    pop r29
    pop r28
    mlp_each 16, mlp_saved_register, pop, (17-K)
    clr r1
    ret
.endm

.macro mlp_next_tile again
    pop r23
    pop r22
    subi r22, 1
    sbci r23, 0
    push r22
    push r23
    breq 8f
    rjmp \again
8:
.endm

/* Adds r1:r0 at byte `at` of sum K. A signed product leaves its sign in the carry. */
.macro mlp_add_product at, signed
    .set SUM, 2 + SIZE * K + \at
    .set ABOVE, SIZE - \at - 2
    .set FILL, 21
    .if \signed && ABOVE == 2 /* the weight's last use, so its register can take the sign */
        sbc WEIGHT, WEIGHT
        .set FILL, 20
    .elseif \signed && ABOVE == 1
        sbc SUM + 2, ZERO
    .endif
    add SUM, r0
    .if ABOVE >= 0
        adc SUM + 1, r1
    .endif
    .if ABOVE >= 1
        adc SUM + 2, FILL
    .endif
    .if ABOVE >= 2
        adc SUM + 3, FILL
    .endif
.endm

.macro mlp_signed_byte at
    .if INPUT_BYTES == 2
        muls WEIGHT, r23
        mlp_add_product (\at+1), 1
    .endif
    mulsu WEIGHT, r22
    mlp_add_product \at, 1
.endm

.macro mlp_weight
    .if BITS == 32
        lpm r0, Z+
        add 2 + 4 * K, r0
        .irp byte, 1, 2, 3
            lpm r0, Z+
            adc 2 + 4 * K + \byte, r0
        .endr
    .elseif BITS == 16
        lpm WEIGHT, Z+
        .if INPUT_BYTES == 2
            mulsu r23, WEIGHT
            mlp_add_product 1, SIGNED_INPUTS
        .endif
        mul WEIGHT, r22
        mlp_add_product 0, 0
        lpm WEIGHT, Z+
        mlp_signed_byte 1
    .elseif BITS == 8
        lpm WEIGHT, Z+
        mlp_signed_byte 0
    .else
        .if K % 2 || K == WIDTH - 1
            lpm WEIGHT, Z+
        .else
            lpm WEIGHT, Z
        .endif
        .if K % 2 == 0
            swap WEIGHT
        .endif
        andi WEIGHT, 0xf0
        mlp_signed_byte 0
    .endif
.endm

.macro mlp_load_sum op, from
    .irp byte, 0, 1, 2, 3
        .if \byte < SIZE
            \op 2 + SIZE * K + \byte, \from
        .else
            adiw r30, 1
        .endif
    .endr
.endm

.macro mlp_store_sum
    .irp byte, 0, 1, 2
        st Y+, 2 + SIZE * K + \byte
    .endr
    .if SHORT_SUMS
        lsl 4 + SIZE * K
        sbc r0, r0
        st Y+, r0
    .else
        st Y+, 5 + SIZE * K
    .endif
.endm

/* r1:r0 carry the start pointer from tile to tile. */
.macro mlp_tile
    .set MORE_TILES, WIDTH == TILE && OUTPUTS > TILE
    movw r22, r30
    movw r30, r0
    .if METHOD != MLP_DENSE
        sbiw r30, 0
        brne 4f
        movw r30, r28
        mlp_each WIDTH, mlp_load_sum, ld, Z+
        movw r30, r0
        rjmp 5f
    .endif
4:  mlp_each WIDTH, mlp_load_sum, lpm, Z+
5:
    .if MORE_TILES
        push r30
        push r31
    .endif
    .if METHOD == MLP_DENSE
        movw r30, r22
1:      ld r22, X+
        .if INPUT_BYTES == 2
            ld r23, X+
        .endif
        mlp_each WIDTH, mlp_weight
        cp r26, r24
        cpc r27, r25
        mlp_branch brne, breq
    .else
        rjmp 2f
1:      mlp_each WIDTH, mlp_weight
2:      ld r22, X+
        ld r23, X+
        ld r30, X+
        ld r31, X+
        add r30, r24
        adc r31, r25 /* the end of the list carries */
        mlp_branch brcc, brcs
        adiw r24, WIDTH * BITS / 8
    .endif
    mlp_each WIDTH, mlp_store_sum
    .if MORE_TILES
        pop r1
        pop r0
        .if METHOD == MLP_DENSE
            mlp_add r26, r27, (-INPUTS*INPUT_BYTES)
        .else
            in r30, 0x3d
            in r31, 0x3e
            ldd r27, Z + 1 + 2 * ((FULL_TILES > 1) & 1)
            ldd r26, Z + 2 + 2 * ((FULL_TILES > 1) & 1)
        .endif
    .endif
.endm

/* Back to label 1, which a conditional branch reaches only if it is near. */
.macro mlp_branch taken, opposite
    .if . - 1b < 126
        \taken 1b
    .else
        \opposite 3f
        rjmp 1b
3:
    .endif
.endm
