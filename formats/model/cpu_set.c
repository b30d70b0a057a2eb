/* Sets of CPUs. */
#include "formats/model/cpu_set.h"

#include <stdio.h>
#include <stdlib.h>

enum { WORD_COUNT = MAX_CPUS / 64 };

uint32_t cpus_count(const struct cpu_set *set) {
    uint32_t count = 0;
    for (size_t i = 0; i < WORD_COUNT; i++)
        count += set->words[i] ? (uint32_t)__builtin_popcountll(set->words[i]) : 0;
    return count;
}

bool cpus_include(const struct cpu_set *set, const struct cpu_set *part) {
    for (size_t i = 0; i < WORD_COUNT; i++)
        if (part->words[i] & ~set->words[i])
            return false;
    return true;
}

void cpus_add(struct cpu_set *set, const struct cpu_set *more) {
    for (size_t i = 0; i < WORD_COUNT; i++)
        set->words[i] |= more->words[i];
}

void cpus_keep(struct cpu_set *set, const struct cpu_set *kept) {
    for (size_t i = 0; i < WORD_COUNT; i++)
        set->words[i] &= kept->words[i];
}

struct cpu_set cpus_of_list(const char *list) {
    struct cpu_set set = {{0}};
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            set.words[cpu / 64] |= (uint64_t)1 << cpu % 64;
    }
    return set;
}

size_t cpus_write_list(const struct cpu_set *set, char list[CPU_LIST_BYTES]) {
    enum { RANGE_BYTES = sizeof ",4094-4095" };
    size_t size = 0;
    list[0] = '\0';
    for (uint32_t cpu = 0; cpu < MAX_CPUS && size + RANGE_BYTES <= CPU_LIST_BYTES; cpu++) {
        uint32_t first = cpu;
        if (!set->words[cpu / 64])
            cpu |= 63;
        if (!cpus_have(set, cpu))
            continue;
        while (cpu + 1 < MAX_CPUS && cpus_have(set, cpu + 1))
            cpu++;
        size +=
            (size_t)snprintf(list + size, RANGE_BYTES, cpu > first ? "%s%u-%u" : "%s%u", size ? "," : "", first, cpu);
    }
    return size;
}
