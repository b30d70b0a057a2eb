/* The programs and libraries that the process has, or had a moment ago. One thread at a time may use them. */
#pragma once

#include <elfutils/libdw.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/symbols/identity.h"

struct module {
    uintptr_t begin, end, bias;
    char *path;
    struct identity identity;
    uint32_t object; /* its id in the journal; 0 until that is needed */
    /* It was there at the first of these times, and gone at the second. That is UINT64_MAX while it is loaded. */
    uint64_t seen_ns, gone_ns;
    uint64_t first_seen_ns;
    bool was_opened;
    Elf *elf;
    Dwarf_CFI *cfi;
    struct map rules_by_offset;
    VECTOR(Dwarf_Frame *) rules;
};

/* Asks the loader, unless nothing has changed. */
void modules_refresh(void);

/* In a forked child. Another thread may have held the loader's lock at the fork, and never lets it go there. So until
 * the next refresh, that is only for when the child has shown that it loads libraries itself. */
void modules_inherit(void);
bool modules_are_inherited(void);

/* What lay at the address at that time; NULL for nothing, or if that is not certain. Valid until the next refresh. */
struct module *module_at(uintptr_t address, uint64_t monotonic_ns);

/* How to get from code at that offset to its caller, valid until the next call; NULL if the file does not say. */
Dwarf_Frame *module_rule(struct module *module, uint64_t offset);

/* Once no sample from before that time is left. */
void modules_forget_gone(uint64_t monotonic_ns);
