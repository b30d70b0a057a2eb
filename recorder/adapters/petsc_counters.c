/* Each of spur's counters is the sum of up to four of PETSc's, as in PETSc's own log. */
#include "recorder/adapters/petsc_counters.h"

#include <pthread.h>
#include <spur/spur.h>

#include "formats/base/vector.h"
#include "formats/model/counters.h"
#include "recorder/adapters/petsc_library.h"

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

static struct total {
    const double *parts[MOST_PARTS];
    size_t part_count;
    double recorded;
    spur_counter counter;
} totals[LENGTH(sums)];

/* In a thread-safe PETSc, only the thread that initialised it has its counters read. */
static bool are_of_thread;
static pthread_t owner;

static inline double sum_of(const struct total *total) {
    double sum = 0;
    for (size_t i = 0; i < total->part_count; i++)
        sum += *total->parts[i];
    return sum;
}

static spur_counter counter_of(size_t index) {
    int known = sums[index].known;
    return known == FLOPS ? spur_counter_register(FLOPS_NAME, "")
                          : spur_counter_register(known_counters[known].name, known_counters[known].unit);
}

void petsc_counters_begin(void) {
    owner = pthread_self();
    for (size_t i = 0; i < LENGTH(sums); i++) {
        struct total *total = &totals[i];
        *total = (struct total){0};
        for (size_t k = 0; k < MOST_PARTS && sums[i].parts[k]; k++)
            if ((total->parts[total->part_count] = petsc_counter(sums[i].parts[k], &are_of_thread)))
                total->part_count++;
        total->recorded = sum_of(total);
        if (sums[i].known < KNOWN_CPU_TO_GPU_COUNT)
            total->counter = counter_of(i);
    }
}

bool petsc_is_first_thread(void) {
    return !are_of_thread || pthread_equal(owner, pthread_self());
}

void petsc_counters_record(void) {
    if (!petsc_is_first_thread())
        return;
    for (struct total *total = totals; total < totals + LENGTH(totals); total++) {
        double sum = sum_of(total);
        if (__builtin_isgreater(sum, total->recorded)) {
            total->counter = total->counter ? total->counter : counter_of((size_t)(total - totals));
            spur_count(total->counter, sum - total->recorded);
        }
        total->recorded = sum;
    }
}
