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

/* The rest take a `name`, as traces store it. */

/* Without a C++ function's parameters, or the underscore that Fortran adds. The caller frees it. NULL if memory ran
 * out.
 */
char *readable_without_decoration(const char *name);

/* Its last two parts, as in "Pair::compute", among which a lambda does not count. It points into the name. */
const char *readable_without_namespaces(const char *name);

/* With <...> for each list of them. The caller frees it. NULL if memory ran out. */
char *readable_without_template_arguments(const char *name);

/* Whether a user who typed that may mean it: c_bands means c_bands_, MPI_Send PMPI_Send, and compute, Pair::compute and
 * Pair<...>::compute all Pair<double>::compute(int). */
bool readable_is_meant_by(const char *name, const char *typed);
