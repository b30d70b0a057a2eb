/* The programs and libraries that the process has, or had a moment ago. One thread at a time may use them. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/symbols/identity.h"
#include "recorder/stacks/rules.h"

struct module {
    uintptr_t begin, end; /* of its code. Other libraries may lie in the gap between the loader's code and its data */
    /* It was there at the first of these times, and gone at the second. That is UINT64_MAX while it is loaded. */
    uint64_t seen_ns, gone_ns;
    uint64_t first_seen_ns;
    struct dynamic loaded; /* of one that is gone, nothing that it points to may be used */
    char *path;
    struct identity identity;
    uint32_t object; /* its id in the journal; 0 until that is needed */
    struct map rules_by_address;
    VECTOR(struct rule *) rules;
};

/* Brings them up to date, and runs the task, which may be NULL, while the loader can take none away. The task must take
 * no lock. */
void modules_hold(void (*task)(void *data), void *data);

/* In a forked child. Another thread may have held the loader's lock at the fork, and never lets it go there. So the
 * loader is not asked until the child has shown that it loads libraries itself. The second says so, from any thread,
 * and gives whether that is news. */
void modules_inherit(void);
bool modules_end_inheritance(void);

/* In a child whose parent may have been changing them. */
void modules_abandon(void);

/* What lay at the address at that time; NULL for nothing, or if that is not certain. Valid until the next hold. */
struct module *module_at(uintptr_t address, uint64_t monotonic_ns);

/* Within a hold, and valid until the next. NULL if the module does not say. */
struct rule *module_rule(struct module *module, uintptr_t address);
