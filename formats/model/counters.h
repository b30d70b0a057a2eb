/* The counters that spur knows by their names. Traces store those names, and no numbers from here but the modes. */
#pragma once

/* How a counter's values are meant: each is the sum since the start, the increase since the last, or stands alone. */
enum counter_mode { COUNTER_TOTAL, COUNTER_INCREASE, COUNTER_LEVEL, COUNTER_MODE_COUNT };

/* A process has at most so many counters, and an analysis follows as many. */
enum { MAX_COUNTERS = 256, SETTINGS_PER_EVENT = 8 };

#define FLOPS_NAME "flops"
#define CYCLES_NAME "PAPI_TOT_CYC"

#define EIGHT_SETTINGS(X, name, text, unit)                                                                            \
    X(name##0, text "0", unit, LEVEL)                                                                                  \
    X(name##1, text "1", unit, LEVEL)                                                                                  \
    X(name##2, text "2", unit, LEVEL)                                                                                  \
    X(name##3, text "3", unit, LEVEL)                                                                                  \
    X(name##4, text "4", unit, LEVEL)                                                                                  \
    X(name##5, text "5", unit, LEVEL) X(name##6, text "6", unit, LEVEL) X(name##7, text "7", unit, LEVEL)

/* X(name, text, unit, mode). MALLOC_PEAK is how far the allocated bytes have been above their present level since its
 * last record. The levels after it are settings (record.h); PETSC_LOG is 1 within the window of PETSc's own log. STEP
 * is the number of the step that begins, or 0 where the steps end.
 *
 * SAMPLE_CPU is the time that a sample stands for, where its source has no steady period. The three after it are of the
 * whole process, also while samples are not kept. RUN_QUEUE is how long the main thread had no core to run on, in
 * traces that have no placement (placement.h). */
#define KNOWN_COUNTERS(X)                                                                                              \
    X(PETSC_MESSAGES, "petsc_messages", "message", TOTAL)                                                              \
    X(PETSC_MESSAGE_BYTES, "petsc_message_bytes", "byte", TOTAL)                                                       \
    X(PETSC_REDUCTIONS, "petsc_reductions", "reduction", TOTAL)                                                        \
    X(MEM_INCREASE, "mem_increase_bytes", "byte", TOTAL)                                                               \
    X(MALLOC_SPACE, "malloc_space_bytes", "byte", TOTAL)                                                               \
    X(MALLOC_INCREASE, "malloc_increase_bytes", "byte", TOTAL)                                                         \
    X(MALLOC_PEAK, "malloc_peak_bytes", "byte", LEVEL)                                                                 \
    X(CPU_TO_GPU_COUNT, "cpu_to_gpu_count", "copy", TOTAL)                                                             \
    X(GPU_TO_CPU_COUNT, "gpu_to_cpu_count", "copy", TOTAL)                                                             \
    X(CPU_TO_GPU_BYTES, "cpu_to_gpu_bytes", "byte", TOTAL)                                                             \
    X(GPU_TO_CPU_BYTES, "gpu_to_cpu_bytes", "byte", TOTAL)                                                             \
    X(GPU_FLOPS, "gpu_flops", "flop", TOTAL)                                                                           \
    X(GPU_TIME, "gpu_time_s", "s", TOTAL)                                                                              \
    X(PETSC_LOG, "petsc_log", "flag", LEVEL)                                                                           \
    X(VISIBLE, "visible", "flag", LEVEL)                                                                               \
    X(ACTIVE, "active", "flag", LEVEL)                                                                                 \
    X(STEP, "step", "1", LEVEL)                                                                                        \
    X(SNAPSHOT, "snapshot", "1", LEVEL)                                                                                \
    X(SAMPLE_CPU, "sample_cpu_us", "us", TOTAL)                                                                        \
    X(PROCESS_CPU, "sampling_cpu_us", "us", TOTAL)                                                                     \
    X(SAMPLES_TAKEN, "samples_taken", "sample", TOTAL)                                                                 \
    X(SAMPLES_LOST, "samples_lost", "sample", TOTAL)                                                                   \
    X(RUN_QUEUE, "run_queue_us", "us", TOTAL)                                                                          \
    EIGHT_SETTINGS(X, DOF, "dof", "dof")                                                                               \
    EIGHT_SETTINGS(X, ERROR, "error", "1")

enum known_counter {
#define X(name, text, unit, mode) KNOWN_##name,
    KNOWN_COUNTERS(X)
#undef X
        KNOWN_COUNTER_COUNT
};

struct known_counter_facts {
    const char *name, *unit;
    enum counter_mode mode;
};

extern const struct known_counter_facts known_counters[KNOWN_COUNTER_COUNT];
