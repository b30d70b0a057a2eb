/* Sets of CPUs, and the kernel's way to write them: "0-3,8". A CPU is a hardware thread. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The second is enough for every other CPU. */
enum { MAX_CPUS = 4096, CPU_LIST_BYTES = 5 * MAX_CPUS / 2 };

/* As sched_getaffinity fills it. */
struct cpu_set {
    uint64_t words[MAX_CPUS / 64];
};

static inline bool cpus_have(const struct cpu_set *set, uint32_t cpu) {
    return set->words[cpu / 64] >> cpu % 64 & 1;
}

uint32_t cpus_count(const struct cpu_set *set);
bool cpus_include(const struct cpu_set *set, const struct cpu_set *part);
void cpus_add(struct cpu_set *set, const struct cpu_set *more);
void cpus_keep(struct cpu_set *set, const struct cpu_set *kept);

/* It stops where the text is no such list. */
struct cpu_set cpus_of_list(const char *list);

/* Gives the length. What does not fit is left out. */
size_t cpus_write_list(const struct cpu_set *set, char list[CPU_LIST_BYTES]);
