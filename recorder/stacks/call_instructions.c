/* Knows the direct calls and jumps of both architectures, and the stubs by which x86-64 calls other objects. */
#include "recorder/stacks/call_instructions.h"

#include <string.h>

/* A signed number of so many bytes, or 0 if they are not the object's. */
__attribute__((no_sanitize("address"))) static intptr_t number_at(const struct dynamic *object, uintptr_t address,
                                                                  size_t size) {
    const volatile uint8_t *bytes = dynamic_address(object, address - object->base);
    if (!dynamic_holds(object, (const void *)bytes, size))
        return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number >> 8 | (uint64_t)bytes[i] << 56;
    return (int64_t)number >> (64 - 8 * size);
}

#if defined(__x86_64__)
enum {
    INSTRUCTION_ALIGNMENT = 1,
    CALL = 0xE8,
    JUMP = 0xE9,
    SHORT_JUMP = 0xEB,
    BOUNDS_PREFIX = 0xF2,
    CALL_BY_POINTER = 0x15FF,
    JUMP_BY_POINTER = 0x25FF,
    BRANCH = 0x800F, /* with its condition in the bits that BRANCH_MASK lacks */
    BRANCH_MASK = 0xF0FF,
};
#define END_BRANCH 0xFA1E0FF3U

/* Where the last four bytes of an instruction that ends there point. */
static uintptr_t relative_to(const struct dynamic *object, uintptr_t end) {
    return end + (uintptr_t)number_at(object, end - 4, 4);
}

static uintptr_t behind_stub(const struct dynamic *object, uintptr_t target) {
    uintptr_t at = target + ((uint32_t)number_at(object, target, 4) == END_BRANCH ? 4 : 0);
    at += (uint8_t)number_at(object, at, 1) == BOUNDS_PREFIX;
    return (uint16_t)number_at(object, at, 2) == JUMP_BY_POINTER
               ? (uintptr_t)number_at(object, relative_to(object, at + 6), 8)
               : target;
}

static uintptr_t target_of_call(const struct dynamic *object, uintptr_t end) {
    if ((uint8_t)number_at(object, end - 5, 1) == CALL)
        return behind_stub(object, relative_to(object, end));
    return (uint16_t)number_at(object, end - 6, 2) == CALL_BY_POINTER
               ? (uintptr_t)number_at(object, relative_to(object, end), 8)
               : 0;
}

static uintptr_t target_of_jump(const struct dynamic *object, uintptr_t at) {
    uint16_t start = (uint16_t)number_at(object, at, 2);
    return (uint8_t)start == SHORT_JUMP      ? at + 2 + (uintptr_t)number_at(object, at + 1, 1)
           : (uint8_t)start == JUMP          ? behind_stub(object, relative_to(object, at + 5))
           : (start & BRANCH_MASK) == BRANCH ? relative_to(object, at + 6)
           : start == JUMP_BY_POINTER        ? behind_stub(object, at)
                                             : 0;
}
#else
enum { INSTRUCTION_ALIGNMENT = 4, BRANCH = 0x05, BRANCH_WITH_LINK = 0x25, OFFSET_BITS = 26 };

static uintptr_t target_of(const struct dynamic *object, uintptr_t at, uint32_t operation) {
    uint32_t word = (uint32_t)number_at(object, at, 4);
    return word >> OFFSET_BITS == operation ? at + (uintptr_t)((intptr_t)(int32_t)(word << 6) >> 4) : 0;
}

static uintptr_t target_of_call(const struct dynamic *object, uintptr_t end) {
    return target_of(object, end - 4, BRANCH_WITH_LINK);
}

static uintptr_t target_of_jump(const struct dynamic *object, uintptr_t at) {
    return target_of(object, at, BRANCH);
}
#endif

static bool holds(struct code_range range, uintptr_t address) {
    return address >= range.begin && address < range.end;
}

bool call_is_direct(const struct dynamic *object, uintptr_t return_address) {
    return target_of_call(object, return_address) != 0;
}

bool call_may_reach(const struct dynamic *object, uintptr_t return_address, struct code_range callee) {
    uintptr_t target = target_of_call(object, return_address);
    struct code_range called = function_around(object, target);
    if (holds(callee, target) || target == 0 || called.begin != target)
        return true;
    for (uintptr_t at = called.begin; at < called.end; at += INSTRUCTION_ALIGNMENT)
        if (holds(callee, target_of_jump(object, at)))
            return true;
    return false;
}
