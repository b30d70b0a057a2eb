/* A library with hooks of its own, which says at the end how often they ran. */
#include <stdio.h>

static long calls;

/* NOLINTBEGIN(bugprone-reserved-identifier): the compilers' names */
void __cyg_profile_func_enter(void *function, void *call_site) {
    calls += function && call_site;
}

void __cyg_profile_func_exit(void *function, void *call_site) {
    calls += function && call_site;
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((destructor)) static void report(void) {
    printf("%ld hooks\n", calls);
}
