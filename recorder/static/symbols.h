/* What the wrappers need of an MPI that is linked into the program, where dlsym cannot find it. list_symbols.py makes
 * the table for each MPI. */
#pragma once

struct linked_symbol {
    const char *name;
    void *address;
};

/* Ends with a NULL name. */
extern const struct linked_symbol linked_symbols[];
