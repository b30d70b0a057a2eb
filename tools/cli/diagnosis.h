/* The examinations of `spur doctor`. Each prints a line for every thing that it looks at. */
#pragma once

#include <stdbool.h>

/* A note is something that works, but not at its best. */
enum health { HEALTH_GOOD, HEALTH_NOTE, HEALTH_PROBLEM };

/* `advice` may be NULL. */
__attribute__((format(printf, 4, 5))) void diagnose(enum health health, const char *subject, const char *advice,
                                                    const char *format, ...);

void examine_mpi(void);
void examine_folders(const char *output);
