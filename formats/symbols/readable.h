/* A symbol as a person would write it: C++ demangled, and a Fortran module's procedure as `module::procedure`. */
#pragma once

#include <stdbool.h>

struct readable {
    char *typed_name; /* void ns::sort<int>(int*) */
    char *name;       /* ns::sort<int>(int*), which lies within that */
    char *bare_name;  /* ns::sort<int>. Of other names, it lacks the underscore that Fortran adds */
};

/* False if memory ran out. Free it even then. */
bool readable_of(const char *symbol, struct readable *readable);
void readable_free(struct readable *readable);
