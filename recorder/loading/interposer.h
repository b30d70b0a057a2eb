/* Stands in front of a shared library's functions, however the program loads it and finds them.
 *
 * spur exports none of the library's names, so a program that probes for a function finds it only if it is there.
 * Instead, once the library is loaded and before its constructors run, its own symbols are pointed at jumps, and so are
 * the references that are bound already. dlsym, RTLD_DEEPBIND and lazy binding then all arrive at a jump. The first
 * call through one decides where they all lead. */
#pragma once

#include "formats/base/error.h"
#include "recorder/loading/dynamic.h"
#include "recorder/loading/jumps.h"
#include "recorder/loading/originals.h"

#define MOST_FUNCTIONS 1024

struct interposer;

/* A loaded library. It stays loaded from its first call on. */
struct library {
    const struct interposer *interposer;
    struct dynamic object;
    bool is_called;
    entry_point originals[MOST_FUNCTIONS]; /* in the order of the names. NULL for what it lacks */
};

struct interposer {
    const char *title;        /* such as "MPI" */
    const char *const *names; /* a library is one of this kind if it defines the first */
    size_t name_count;
    /* Runs in a visit, at a library's first call, if the process is recorded. `targets` comes filled with the
     * originals, and takes the stand-ins. False if calls will be missed; the targets hold all the same. */
    bool (*attach)(const struct library *library, entry_point *targets, struct error *missed);
    /* Runs at the exit: whether the library has done work of which spur has seen nothing. It may be NULL. */
    bool (*ran_unseen)(const struct library *library);

    /* For a program that holds the library as an archive, where its calls cannot be reached. */
    const char *telltales[2]; /* constants that only such a program has */
    const char *exemption;    /* one that says that it records the calls itself, or NULL */
    const char *advice;
};

/* Each source that stands in front of a library has a line in this list (recorder/preload), which ends with NULL. */
extern const struct interposer *const interposers[];

/* The library's own function, and never a jump. NULL if it has none of that name. */
void *library_function(const struct library *library, const char *name);

/* The variable that the library uses, which may be the program's copy. NULL if it has none. */
void *library_variable(const struct library *library, const char *name);

/* Whether the library's own calls of that function go through the dynamic linker, as they do without -Bsymbolic. */
bool library_refers_to(const struct library *library, const char *name);

/* Leads the library's calls of that function past spur, unless another tool stands in front of spur. */
void library_pass_by(const struct library *library, enum libc_function function);

/* Whether another of its kind is loaded, to which it may pass its calls. */
bool library_has_peer(const struct library *library);

/* The error for a library whose kind has its stand-ins attached to another. Gives false. */
bool library_is_second(const struct library *library, struct error *missed);

/* Says on stderr, and for a warning in the result, that calls are not recorded. Not within a visit. */
void report_unseen(const char *sentence);
