/* Which signal killed a process. It has no last words, so its parent notes that when it collects the status: `spur
 * record`, or a launcher or a shell that has the recorder loaded. */
#pragma once

#include <stdint.h>

/* It allocates nothing, so a signal handler may call it. A failure only leaves the signal unknown. */
void death_note(const char *trace_folder, uint64_t pid, int signal);

/* The same, by a program that is about to end one of its own workers with that signal. */
void death_note_dismissal(const char *trace_folder, uint64_t pid, int signal);

struct cause_of_death {
    uint32_t signal;            /* 0 if none is noted */
    uint64_t dismissed_unix_ns; /* 0 unless it died of a dismissal */
};

/* Process ids come again, so a note must be from after the start and not long after the beat. */
struct cause_of_death death_find(const char *deaths_folder, const char *host, uint64_t pid, uint64_t start_unix_ns,
                                 uint64_t last_beat_unix_ns);
