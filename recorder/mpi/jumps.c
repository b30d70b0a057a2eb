/* The jumps in assembly. MPI's functions take no floating-point arguments, so the first call saves only the integer
 * registers while it finds out where to go. */
#include "recorder/mpi/jumps.h"

#define FUNCTION(name, body)                                                                                           \
    ".globl " name "\n.type " name ", %function\n" name ":\n" body ".size " name ", .-" name "\n"

#if defined(__x86_64__)

#define JUMP "endbr64\n leaq jump_slots+next_slot(%rip), %r11\n jmp *(%r11)\n"
#define FIRST_CALL                                                                                                     \
    ".cfi_startproc\n endbr64\n pushq %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"                         \
    "movq %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                                                                   \
    "pushq %rdi\n pushq %rsi\n pushq %rdx\n pushq %rcx\n pushq %r8\n pushq %r9\n"                                      \
    "movq %r11, %rdi\n call jumps_resolve\n"                                                                           \
    "popq %r9\n popq %r8\n popq %rcx\n popq %rdx\n popq %rsi\n popq %rdi\n"                                            \
    "popq %rbp\n .cfi_def_cfa %rsp, 8\n jmp *%rax\n .cfi_endproc\n"

#elif defined(__aarch64__)

/* "hint 34" is the landing pad for branch target identification, and does nothing elsewhere. */
#define JUMP                                                                                                           \
    "hint 34\n adrp x17, jump_slots+next_slot\n add x17, x17, :lo12:jump_slots+next_slot\n"                            \
    "ldar x16, [x17]\n br x16\n"
#define FIRST_CALL                                                                                                     \
    ".cfi_startproc\n hint 34\n stp x29, x30, [sp, -80]!\n .cfi_def_cfa_offset 80\n"                                   \
    ".cfi_offset x29, -80\n .cfi_offset x30, -72\n mov x29, sp\n"                                                      \
    "stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n stp x4, x5, [sp, 48]\n stp x6, x7, [sp, 64]\n"                      \
    "mov x0, x17\n bl jumps_resolve\n mov x16, x0\n"                                                                   \
    "ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n ldp x4, x5, [sp, 48]\n ldp x6, x7, [sp, 64]\n"                      \
    "ldp x29, x30, [sp], 80\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n"                           \
    "br x16\n .cfi_endproc\n"

#else
#error "recording MPI needs x86-64 or aarch64"
#endif

/* The archive libraries get their calls from the linker's --wrap. */
#ifdef JUMPS_FOR_LINKER_WRAP
#define JUMP_PREFIX "__wrap_"
#else
#define JUMP_PREFIX ""
#endif

#define NEXT_JUMP(name) FUNCTION(JUMP_PREFIX name, JUMP) ".set next_slot, next_slot + 8\n"
#define JUMPS(name, role) NEXT_JUMP("MPI_" #name) NEXT_JUMP("PMPI_" #name)

__asm__(".pushsection .text\n.p2align 4\n.set next_slot, 0\n" MPI_FUNCTIONS(JUMPS) ".hidden first_call\n" FUNCTION(
    "first_call", FIRST_CALL) ".popsection\n");

struct jump_slots jump_slots[FUNCTION_COUNT] = {
#define X(name, role) {first_call, first_call},
    MPI_FUNCTIONS(X)
#undef X
};
