/* For the assembler: what all cores' kernels share. A model's .S file builds one kernel per layer from these
 * macros, so sizes are constants, and no compiler flag changes the code. mlptool's docs/internals/kernels.md derives
 * the methods, numbers the invariants and shows a kernel expanded.
 *
 * A kernel is an mlp_kernel_t. It keeps the sums of a tile of outputs in registers while the inputs go by:
 *
 *   ENTER    save registers, and note where the loops end
 *   for each tile:
 *     START    set the sums to their first values
 *     SWEEP    add each input times its row of weights
 *     FINISH   store the sums, and move on to the next tile
 *   LEAVE
 *
 * A core's file supplies these macros:
 *   mlp_check              an error for any parameter that it does not support
 *   mlp_enter, mlp_leave   the function's two ends
 *   mlp_tile               START, SWEEP and FINISH for one tile, WIDTH sums wide
 *   mlp_next_tile label    a jump back, unless FULL_TILES are done
 *
 * Names in capitals are set while assembling, and take no register. A comparison there gives -1 in one assembler
 * and 1 in another, hence the "& 1". Numeric labels mean the same everywhere:
 *   9 a tile starts    1 a sweep repeats    2 a sweep is entered    3 a sweep has ended    4, 5, 8 short jumps */
#ifndef MLP_KERNELS_H
#define MLP_KERNELS_H

#include "mlp_core.h"
#include "mlp_flash.h"
#include "mlp_method.h"

.macro mlp_kernel name, method, bits, inputs, outputs, tile, byte_inputs, signed_inputs, short_sums, head=0, output_bits=0, signed_outputs=0, shift=0, low=0, high=0, input_bits=0
    .set METHOD, \method
    .set BITS, \bits                   /* of a weight; 32 is two Q15 weights that are added as one */
    .set INPUTS, \inputs
    .set OUTPUTS, \outputs             /* sums, that is */
    .set TILE, \tile
    .set INPUT_BYTES, 2 - \byte_inputs
    .set SIGNED_INPUTS, \signed_inputs /* whether one can be negative */
    .set SHORT_SUMS, \short_sums       /* whether every sum fits 24 bits */
    .set HEAD, \head                   /* inputs that come before a list's entries, as values alone */
    .set OUTPUT_BITS, \output_bits     /* if not 0, it stores sum >> SHIFT, saturated to so many bits beside any sign */
    .set SIGNED_OUTPUTS, \signed_outputs
    .set SHIFT, \shift
    .set LOW, \low                     /* if these differ, it then clamps to them too */
    .set HIGH, \high
    .set INPUT_BITS, \input_bits       /* if not 0, it clamps its inputs, as mlp_input does */
    .set REFUSED, 0
    mlp_require (BITS==4||BITS==8||BITS==16||BITS==32), "a weight has 4, 8, 16 or 32 bits"
    mlp_require ((BITS==32||(BITS<16&&CAN_PACK_BYTES))||METHOD!=MLP_ONES_PACKED), "these weights cannot be packed"
    mlp_require (BITS<32||METHOD==MLP_ONES_PACKED), "32 bits go with MLP_ONES_PACKED"
    mlp_require (INPUTS>0&&OUTPUTS>0&&TILE>0), "inputs, outputs and tile must be positive"
    mlp_require (((\byte_inputs|SIGNED_INPUTS|SHORT_SUMS)>>1)==0), "a flag is 0 or 1"
    mlp_require (INPUT_BYTES==2||SIGNED_INPUTS==0), "byte inputs are unsigned"
    mlp_require (METHOD!=MLP_ONES_PACKED||SHORT_SUMS==0), "packed sums are not short"
    mlp_require (HEAD==0||(CAN_TAKE_HEAD&&HEAD<=INPUTS&&(METHOD==MLP_SKIP_ZEROS||METHOD==MLP_SKIP_PAIRS))), "no such head"
    mlp_require (OUTPUT_BITS==0||(CAN_FINISH&&OUTPUT_BITS<16&&METHOD!=MLP_ONES_PACKED)), "it cannot finish so"
    mlp_require (LOW==HIGH||(CAN_CLAMP&&OUTPUT_BITS&&METHOD!=MLP_ONES)), "it can only saturate"
    mlp_require (INPUT_BITS==0||(CAN_CLAMP_INPUTS&&METHOD==MLP_DENSE)), "it cannot clamp its inputs"
    mlp_check
    .if REFUSED == 0
        mlp_function \name
    .endif
.endm

.macro mlp_require condition, rule
    .if \condition
    .else
        .error "unsupported kernel: \rule"
        .set REFUSED, 1
    .endif
.endm

/* The full tiles share one copy of the code. A last, narrower tile has its own. */
.macro mlp_function name
    .set FULL_TILES, OUTPUTS / TILE
    .set LANES, 32 / BITS /* weights in a word */
    .section .text.\name, "ax", %progbits
    .balign 4
    mlp_symbol \name, %function
    mlp_enter
    .if FULL_TILES
        .set WIDTH, TILE
9:      mlp_tile
        .if FULL_TILES > 1
            mlp_next_tile 9b
        .endif
    .endif
    .if OUTPUTS % TILE
        .set WIDTH, OUTPUTS % TILE
        mlp_tile
    .endif
    mlp_leave
    .size \name, . - \name
.endm

.macro mlp_symbol name, kind
    .global \name
    .hidden \name
    .type \name, \kind
\name:
.endm

/* Starts an array of constants. mlp_flash.h explains where they go. */
.macro mlp_constants name
#if MLP_FLASH_IS_LARGE
    .section .progmem.gcc_mlp.\name, "a", %progbits
#elif MLP_FLASH_APART
    .section .progmem.data.\name, "a", %progbits
#elif MLP_IN_RAM
    .section .data.\name, "aw", %progbits
    .balign 4
#else
    .section .rodata.\name, "a", %progbits
    .balign 16 /* flash is fetched in lines of 8 or 16 bytes, which rows should not straddle */
#endif
    mlp_symbol \name, %object
.endm

/* `op` once for each K from 0 to count - 1. */
.macro mlp_each count, op, args:vararg
    .set K, 0
    .rept \count
        \op \args
        .set K, K + 1
    .endr
.endm

/* Plans an unrolled loop of `count` steps as ROUNDS of STEPS each, at most `most`. Where that is too many, the first
 * round is entered SKIPPED steps late, so no second loop is needed for a remainder. The caller moves its pointers
 * back by those steps; nothing is read there. */
.macro mlp_plan_rounds count, most
    .set ROUNDS, (\count + \most - 1) / \most
    .set STEPS, (\count + ROUNDS - 1) / ROUNDS
    .set SKIPPED, ROUNDS * STEPS - \count
.endm

/* One round: `op` for each STEP. Label 1 starts it, and `jump` enters it after the skipped steps. */
.macro mlp_round jump, op
    .if SKIPPED
        \jump 2f
    .endif
1:
    .set STEP, 0
    .rept STEPS
        .if STEP == SKIPPED
2:
        .endif
        \op
        .set STEP, STEP + 1
    .endr
.endm

/* What only some cores' files offer, and then set to 1. */
.set CAN_TAKE_HEAD, 0
.set CAN_FINISH, 0
.set CAN_CLAMP_INPUTS, 0
.set CAN_CLAMP, 0
.set CAN_PACK_BYTES, 0

#include "mlp_kernel_files.h"

/* `op register, args`, with the register that holds sum number `index` of the tile. A core that uses it defines
 * MLP_SUM_REGISTERS. */
.macro mlp_on index, op, args:vararg
    .set ON, 0
    .irp register, MLP_SUM_REGISTERS
        .if ON == \index
            .ifb \args
                \op \register
            .else
                \op \register, \args
            .endif
        .endif
        .set ON, ON + 1
    .endr
.endm

#endif
