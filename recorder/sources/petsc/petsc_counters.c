/* Each of spur's counters is the sum of up to four of PETSc's, as in PETSc's own log. */
#include "recorder/sources/petsc/petsc_counters.h"

#include <pthread.h>
#include <spur/spur.h>

#include "formats/base/vector.h"
#include "formats/model/counters.h"
#include "recorder/sources/petsc/petsc_library.h"

enum { MOST_PARTS = 4, FLOPS = KNOWN_COUNTER_COUNT };

/* Those from the first of the GPU on are defined only once they count something. */
static const struct {
    int known;
    const char *parts[MOST_PARTS];
} sums[] = {
    {FLOPS, {"petsc_TotalFlops"}},
    {KNOWN_PETSC_MESSAGES, {"petsc_irecv_ct", "petsc_isend_ct", "petsc_recv_ct", "petsc_send_ct"}},
    {KNOWN_PETSC_MESSAGE_BYTES, {"petsc_irecv_len", "petsc_isend_len", "petsc_recv_len", "petsc_send_len"}},
    {KNOWN_PETSC_REDUCTIONS, {"petsc_allreduce_ct", "petsc_gather_ct", "petsc_scatter_ct"}},
    {KNOWN_CPU_TO_GPU_COUNT, {"petsc_ctog_ct"}},
    {KNOWN_GPU_TO_CPU_COUNT, {"petsc_gtoc_ct"}},
    {KNOWN_CPU_TO_GPU_BYTES, {"petsc_ctog_sz"}},
    {KNOWN_GPU_TO_CPU_BYTES, {"petsc_gtoc_sz"}},
    {KNOWN_GPU_FLOPS, {"petsc_gflops"}},
    {KNOWN_GPU_TIME, {"petsc_gtime"}},
};

/* One of PETSc's variables. They are in one flat list, since all are looked at in each begin and end. */
static struct part {
    const double *value;
    double recorded;
    uint32_t sum;
} parts[LENGTH(sums) * MOST_PARTS];

static size_t part_count;
static spur_counter counters[LENGTH(sums)];

/* In a thread-safe PETSc, only the thread that initialised it has its counters read. */
static bool are_of_thread;
static pthread_t owner;

static spur_counter counter_of(size_t index) {
    int known = sums[index].known;
    return known == FLOPS ? spur_counter_register(FLOPS_NAME, "")
                          : spur_counter_register(known_counters[known].name, known_counters[known].unit);
}

void petsc_counters_begin(void) {
    owner = pthread_self();
    part_count = 0;
    for (uint32_t i = 0; i < LENGTH(sums); i++) {
        for (size_t k = 0; k < MOST_PARTS && sums[i].parts[k]; k++) {
            const double *value = petsc_counter(sums[i].parts[k], &are_of_thread);
            if (value)
                parts[part_count++] = (struct part){value, *value, i};
        }
        counters[i] = sums[i].known < KNOWN_CPU_TO_GPU_COUNT ? counter_of(i) : 0;
    }
}

bool petsc_is_first_thread(void) {
    return !are_of_thread || pthread_equal(owner, pthread_self());
}

static __attribute__((noinline)) void record_part(struct part *part) {
    if (__builtin_isgreater(*part->value, part->recorded)) {
        spur_counter *counter = &counters[part->sum];
        *counter = *counter ? *counter : counter_of(part->sum);
        spur_count(*counter, *part->value - part->recorded);
    }
    part->recorded = *part->value;
}

void petsc_counters_record(void) {
    if (!petsc_is_first_thread())
        return;
    for (struct part *part = parts, *end = parts + part_count; part < end; part++)
        if (__builtin_expect(*part->value != part->recorded, 0))
            record_part(part);
}
