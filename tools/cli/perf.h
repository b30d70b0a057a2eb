/* What the system lets the recorder do to take samples. */
#pragma once

enum perf_access { PERF_KILLS, PERF_REFUSED, PERF_OUTSIDE_KERNEL, PERF_ALLOWED };

/* With PERF_REFUSED, errno says why. */
enum perf_access perf_access(void);
