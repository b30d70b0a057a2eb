/* Reads a trace's figures from C or C++: those of `spur summary`, as one struct for each stage, event and rank. Link
 * with `pkg-config --cflags --libs spur-analyze`.
 *
 * A profile does not change once it is open, so threads may share it. Its strings last until it is closed. If memory or
 * descriptors run out, spur_profile_open gives back what it took, and fails. */
#ifndef SPUR_ANALYZE_H
#define SPUR_ANALYZE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPUR_ANALYZE_API __attribute__((visibility("default")))

typedef struct spur_profile spur_profile;

/* The fields of PETSc's PetscEventPerfInfo, and the rest of the split of time. Times are in seconds and sizes in bytes.
 * What the trace does not have is 0. But where a part of the run has only totals, sync_time is NaN, and comm_time and
 * io_time include the waiting. Later versions add fields only at the end. */
typedef struct spur_perf_info {
    int id; /* counts events, or stages, in the order of their registration */
    int active, visible;
    int depth; /* the deepest recursion; 1 without any */
    int64_t count;
    double time, time2; /* time2 and flops2 are sums of each call's square */
    double flops, flops2;
    double sync_time, compute_time, comm_time, mpi_other_time;
    double num_messages, message_length; /* sent plus received, as MPI saw them */
    double num_reductions;
    double petsc_messages, petsc_message_length, petsc_reductions; /* as PETSc counted them */
    double dof[8], errors[8];
    double mem_increase, malloc_space, malloc_increase, malloc_increase_event;
    double cpu_to_gpu_count, gpu_to_cpu_count, cpu_to_gpu_size, gpu_to_cpu_size, gpu_flops, gpu_time;
    double collective_bytes; /* sent in collective operations, which message_length leaves out */
    double idle_time;        /* of threads without work: the fifth part of `time` */
    double io_time;          /* in calls on files, less their waits: the sixth part */
    double bytes_read, bytes_written;
} spur_perf_info;

/* `path` is whatever `spur summary` takes. On failure it gives NULL, and says why in `message`, which may be NULL. */
SPUR_ANALYZE_API spur_profile *spur_profile_open(const char *path, char *message, size_t message_size);
SPUR_ANALYZE_API void spur_profile_close(spur_profile *profile);

/* 0 for the trace of a job that was killed or still runs, or that is damaged. */
SPUR_ANALYZE_API int spur_profile_is_complete(const spur_profile *profile);
SPUR_ANALYZE_API int spur_profile_rank_count(const spur_profile *profile);

/* A profile has these lists, each numbered from 0. Stages and events are those that occurred, in the order of their
 * ids; MPI's functions are events too. Counters are the program's own. Warnings are sentences. */
typedef enum spur_list { SPUR_STAGES, SPUR_EVENTS, SPUR_COUNTERS, SPUR_COUNTER_UNITS, SPUR_WARNINGS } spur_list;

SPUR_ANALYZE_API int spur_profile_count(const spur_profile *profile, spur_list list);

/* NULL for an index outside the list. */
SPUR_ANALYZE_API const char *spur_profile_name(const spur_profile *profile, spur_list list, int index);

/* -1 if the list lacks the name. */
SPUR_ANALYZE_API int spur_profile_find(const spur_profile *profile, spur_list list, const char *name);

/* In place of an event: the stage itself. */
enum { SPUR_WHOLE_STAGE = -2 };

/* Fills `*info`. An event that did not occur in that stage, or on that rank, has a count of 0. Gives 0, or -1 for an
 * index outside its list. */
#define spur_profile_get(profile, stage, event, rank, info)                                                            \
    spur_profile_get_sized(profile, stage, event, rank, info, sizeof(spur_perf_info))

SPUR_ANALYZE_API int spur_profile_get_sized(const spur_profile *profile, int stage, int event, int rank,
                                            spur_perf_info *info, size_t info_size);

/* The same for one of the program's own counters. */
SPUR_ANALYZE_API int spur_profile_get_counter(const spur_profile *profile, int stage, int event, int rank, int counter,
                                              double *amount);

#ifdef __cplusplus
}
#endif

#endif
