/* The CPUs that the process's job may use on this host, and which of them are hardware threads of one core. All of this
 * needs a visit (guest.h) and the session's lock. */
#pragma once

#include "formats/model/cpu_set.h"
#include "recorder/launcher/launcher.h"

/* At the start of the process, before the program changes its environment. */
void cores_configure(const struct launcher *launcher);

/* When the journal starts. It reads files of the kernel, and writes ENTRY_CORES. */
void cores_define(void);

/* How many cores those CPUs belong to, after cores_define. */
uint32_t cores_count(const struct cpu_set *cpus);

/* Of a process or thread. Empty if it cannot be known. */
struct cpu_set affinity_of(long system_id);
