/* How to get from code to its caller, by the tables that exceptions use. libdw and libgcc read those too, but the first
 * would bring its libraries and malloc into every process, and the second unwinds only the calling thread. The object
 * must stay loaded during each call. */
#pragma once

#include "recorder/core/sample.h"
#include "recorder/loading/dynamic.h"

/* Where a value is. An offset counts from the frame address, which is the caller's stack pointer. */
enum recipe_kind { IS_SAME, IS_UNDEFINED, AT_OFFSET, IS_OFFSET, IN_REGISTER, AT_EXPRESSION, IS_EXPRESSION };

struct recipe {
    uint8_t number; /* of the register, as DWARF counts them */
    uint8_t kind;
    uint16_t size; /* of an expression */
    int32_t value; /* an offset, the other register, or where the expression begins in the rule */
};

struct code_range {
    uintptr_t begin, end;
};

/* It needs nothing of the object any more. */
struct rule {
    struct code_range function;
    /* For its user: the function that a call from here was last found to reach, and not to reach. */
    uintptr_t reaches, misses;
    struct recipe frame_address; /* a register and an offset from that, or an expression */
    bool is_signal;
    uint8_t return_register, count;
    struct recipe registers[]; /* those that change */
};

/* The caller frees it. NULL if the tables do not say, or memory ran out. */
struct rule *rule_at(const struct dynamic *object, uintptr_t address);

/* Empty if the tables have none there. */
struct code_range function_around(const struct dynamic *object, uintptr_t address);

/* The rarely run part that gcc has split off the function, or else an empty range. */
struct code_range cold_part_of(const struct dynamic *object, uintptr_t address);

/* DWARF's bytes. After a read beyond the end, `at` is NULL and all reads give 0. */
struct dwarf_bytes {
    const uint8_t *at, *end;
};

uint64_t dwarf_take_fixed(struct dwarf_bytes *bytes, size_t size, bool is_signed);
uint64_t dwarf_take_number(struct dwarf_bytes *bytes, bool is_signed); /* LEB128 */
