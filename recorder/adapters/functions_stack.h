/* Which of a thread's frames are still there. longjmp, and in clang's code an exception, leave functions without
 * calling their exit hooks, so the machine's own stack is asked. Each of these gives how many frames remain. */
#pragma once

#include "recorder/adapters/functions.h"

static inline bool is_on_own_stack(const struct function_thread *thread, uintptr_t stack_pointer) {
    return stack_pointer > thread->stack_begin && stack_pointer <= thread->stack_end;
}

/* Its high bits may hold a signature. */
__attribute__((no_sanitize("address"))) static inline bool holds_return_address(uintptr_t place, uintptr_t call_site) {
    return (*(const uintptr_t *)place ^ call_site) << 16 == 0; /* NOLINT(performance-no-int-to-ptr): the stack */
}

/* A function that is entered again at the same place, and no deeper, cannot be inside its earlier self. */
static inline size_t frames_before_repeat(const struct function_thread *thread, size_t count,
                                          const struct function_frame *next) {
    const struct function_frame *frames = thread->frames.items;
    for (size_t at = count; at > 0 && frames[at - 1].stack_pointer <= next->stack_pointer; at--)
        if (frames[at - 1].hook_site == next->hook_site && frames[at - 1].call_site == next->call_site)
            count = at - 1;
    return count;
}

/* A callee's return address lies below its caller's stack pointer, and mostly just below. */
static inline size_t frames_under(const struct function_thread *thread, const struct function_frame *next) {
    const struct function_frame *frames = thread->frames.items;
    size_t count = thread->frames.count;
    uintptr_t place = next->stack_pointer;
    while (count > 0 && is_on_own_stack(thread, next->stack_pointer)) {
        const struct function_frame *host = &frames[frames[count - 1].host];
        if (!is_on_own_stack(thread, host->stack_pointer))
            break;
        if (host->call_site == next->call_site)
            return frames_before_repeat(thread, count, next);
        if (host->stack_pointer > place && holds_return_address(host->stack_pointer - sizeof place, next->call_site))
            break;
        while (place < thread->stack_end && !holds_return_address(place, next->call_site))
            place += sizeof place;
        if (place < host->stack_pointer || place >= thread->stack_end)
            break;
        count = frames[count - 1].host;
    }
    return count;
}

/* Under recursion, deeper frames of the same function may be gone. A hook that is a tail call runs with the stack
 * pointer of the function's caller. */
static inline size_t frames_after_exit(const struct function_thread *thread, uintptr_t address, uintptr_t stack_pointer,
                                       bool is_tail_call) {
    const struct function_frame *frames = thread->frames.items;
    size_t count = thread->frames.count;
    for (size_t at = count; at-- > 0;) {
        bool is_found = count < thread->frames.count;
        if (is_found && frames[at].stack_pointer + is_tail_call > stack_pointer)
            break;
        if (thread->functions.items[frames[at].function].address != address)
            continue;
        count = at;
        if (frames[at].stack_pointer >= stack_pointer)
            break;
    }
    return count;
}

/* A function that calls setjmp is never inlined, so all that is inlined in it has ended too. */
static inline size_t frames_after_jump(const struct function_thread *thread, uintptr_t stack_pointer) {
    const struct function_frame *frames = thread->frames.items;
    size_t count = thread->frames.count;
    while (count > 0 && is_on_own_stack(thread, stack_pointer)) {
        uint32_t host = frames[count - 1].host;
        if (frames[host].stack_pointer >= stack_pointer)
            return frames[host].stack_pointer == stack_pointer ? host + 1 : count;
        count = host;
    }
    return count;
}
