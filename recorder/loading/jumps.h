/* Assembly for a jump through a slot. It leaves all arguments as they are, and so suits any function of any ABI. */
#pragma once

/* Stands for a function of any type. */
typedef void (*entry_point)(void);

/* What a slot holds until it has a target. It leads to jumps_resolve. */
__attribute__((visibility("hidden"))) void first_call(void);

/* Called with the slot that was jumped through. Gives the function to go on to. */
__attribute__((visibility("hidden"))) entry_point jumps_resolve(entry_point *slot);

static inline void jumps_set(entry_point *slot, entry_point target) {
    __atomic_store_n(slot, target, __ATOMIC_RELEASE);
}

#if defined(__x86_64__)

#define JUMP_BYTES 16
#define JUMP_CODE "endbr64\n leaq jump_slots+next_slot(%rip), %r11\n jmp *(%r11)\n"
#define FIRST_CALL_CODE                                                                                                \
    "endbr64\n pushq %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"                                          \
    "movq %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                                                                   \
    ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax, rax\n pushq %\\r\n .endr\n subq $128, %rsp\n"                            \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups %xmm\\n, 16*\\n(%rsp)\n .endr\n"                                          \
    "movq %r11, %rdi\n call jumps_resolve\n movq %rax, %r11\n"                                                         \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups 16*\\n(%rsp), %xmm\\n\n .endr\n"                                          \
    "addq $128, %rsp\n .irp r, rax, rax, r9, r8, rcx, rdx, rsi, rdi\n popq %\\r\n .endr\n"                             \
    "popq %rbp\n .cfi_def_cfa %rsp, 8\n jmp *%r11\n"

#elif defined(__aarch64__)

/* "hint 34" is the landing pad for branch target identification, and does nothing elsewhere. */
#define JUMP_BYTES 32
#define JUMP_CODE                                                                                                      \
    "hint 34\n adrp x17, jump_slots+next_slot\n add x17, x17, :lo12:jump_slots+next_slot\n"                            \
    "ldar x16, [x17]\n br x16\n"
#define FIRST_CALL_CODE                                                                                                \
    "hint 34\n stp x29, x30, [sp, -224]!\n .cfi_def_cfa_offset 224\n"                                                  \
    ".cfi_offset x29, -224\n .cfi_offset x30, -216\n mov x29, sp\n"                                                    \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8\n str x\\n, [sp, 16+8*\\n]\n .endr\n"                                           \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n str q\\n, [sp, 96+16*\\n]\n .endr\n"                                             \
    "mov x0, x17\n bl jumps_resolve\n mov x16, x0\n"                                                                   \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n ldr q\\n, [sp, 96+16*\\n]\n .endr\n"                                             \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8\n ldr x\\n, [sp, 16+8*\\n]\n .endr\n"                                           \
    "ldp x29, x30, [sp], 224\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n br x16\n"

#else
#error "recording MPI needs x86-64 or aarch64"
#endif

#define QUOTED(text) #text
#define AS_TEXT(macro) QUOTED(macro)

#define ASSEMBLY_FUNCTION(name, code)                                                                                  \
    ".globl " name "\n.type " name ", %function\n" name ":\n.cfi_startproc\n" code ".cfi_endproc\n.size " name         \
    ", .-" name "\n"

/* Each jump takes JUMP_BYTES, and goes through the next entry_point of an array called jump_slots. */
#define ALIGN_JUMP ".balign " AS_TEXT(JUMP_BYTES) "\n"
#define NEXT_JUMP JUMP_CODE ALIGN_JUMP ".set next_slot, next_slot + 8\n"

/* Defines first_call, and the functions with jumps that `assembly` holds. */
#define DEFINE_JUMPS(assembly)                                                                                         \
    __asm__(".pushsection .text\n" ALIGN_JUMP ".set next_slot, 0\n" assembly                                           \
            ".hidden first_call\n" ASSEMBLY_FUNCTION("first_call", FIRST_CALL_CODE) ".popsection\n")
