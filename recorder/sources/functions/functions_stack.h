/* Which of a thread's frames are still there. longjmp, and in clang's code an exception, leave functions without
 * calling their exit hooks, so the machine's own stack is asked. Each of these gives how many frames remain. */
#pragma once

#include "recorder/sources/functions/functions.h"

struct entry_point {
    uintptr_t stack_pointer, hook_site, call_site;
};

static inline bool is_on_own_stack(const struct function_thread *thread, uintptr_t stack_pointer) {
    return stack_pointer > thread->stack_begin && stack_pointer <= thread->stack_end;
}

/* Its high bits may hold a signature. */
__attribute__((no_sanitize("address"))) static inline bool holds_return_address(uintptr_t place, uintptr_t call_site) {
    return (*(const uintptr_t *)place ^ call_site) << 16 == 0; /* NOLINT(performance-no-int-to-ptr): the stack */
}

/* A function that is entered again at the same place, and no deeper, cannot be inside its earlier self. */
static inline size_t frames_before_repeat(const struct function_thread *thread, size_t count, struct entry_point next) {
    const struct function_frame *frames = thread->frames.items;
    for (size_t at = count;
         at > 0 && frames[at - 1].stack_pointer <= next.stack_pointer &&
         is_on_own_stack(thread, frames[at - 1].stack_pointer) && next.stack_pointer <= thread->stack_end;
         at--)
        if (frames[at - 1].hook_site == next.hook_site && frames[at - 1].call_site == next.call_site)
            count = at - 1;
    return count;
}

/* A callee's return address lies below its caller's stack pointer. A large frame is searched for it only once. */
__attribute__((noinline)) static size_t search_frames_under(const struct function_thread *thread,
                                                            uintptr_t stack_pointer, uintptr_t hook_site,
                                                            uintptr_t call_site, uint32_t *return_offset) {
    struct entry_point next = {stack_pointer, hook_site, call_site};
    size_t count = thread->frames.count;
    uintptr_t place = next.stack_pointer + *return_offset;
    if (!is_on_own_stack(thread, next.stack_pointer) || place >= thread->stack_end ||
        !holds_return_address(place, call_site))
        place = next.stack_pointer;
    while (count > 0 && is_on_own_stack(thread, next.stack_pointer)) {
        const struct function_frame *top = &thread->frames.items[count - 1];
        if (!is_on_own_stack(thread, top->host_stack_pointer))
            break;
        if (top->call_site == next.call_site)
            return frames_before_repeat(thread, count, next);
        while (place < thread->stack_end && !holds_return_address(place, next.call_site))
            place += sizeof place;
        *return_offset = (uint32_t)(place - next.stack_pointer);
        if (place < top->host_stack_pointer || place >= thread->stack_end)
            break;
        count = top->host;
    }
    return count;
}

/* Mostly it lies just below. */
static inline size_t frames_under(const struct function_thread *thread, struct entry_point next,
                                  uint32_t *return_offset) {
    size_t count = thread->frames.count;
    if (count == 0)
        return 0;
    const struct function_frame *top = &thread->frames.items[count - 1];
    if (top->call_site == next.call_site)
        return frames_before_repeat(thread, count, next);
    bool is_callee = thread->stack_begin < next.stack_pointer && next.stack_pointer < top->host_stack_pointer &&
                     top->host_stack_pointer <= thread->stack_end &&
                     holds_return_address(top->host_stack_pointer - sizeof(uintptr_t), next.call_site);
    return __builtin_expect(is_callee, 1)
               ? count
               : search_frames_under(thread, next.stack_pointer, next.hook_site, next.call_site, return_offset);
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
        if (frames[at].address != address)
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
