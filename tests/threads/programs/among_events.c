/* Floods of short regions between the program's own events, stages, pauses and MPI calls. */
#include <mpi.h>
#include <omp.h>
#include <spur/spur.h>

#include "stopwatch.h"

static int counts[2];

NOT_INLINED static void flood(int regions) {
    for (int i = 0; i < regions; i++) {
#pragma omp parallel num_threads(2) /* flood */
        counts[omp_get_thread_num()]++;
    }
}

int main(int count, char **arguments) {
    int provided = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    spur_event step = spur_event_register("step");
    spur_event rare = spur_event_register("rare");
    spur_stage late = spur_stage_register("late");
    for (int i = 0; i < 100; i++) {
        spur_event_begin(step);
        flood(30);
        MPI_Barrier(MPI_COMM_WORLD);
        flood(20);
        spur_event_end(step);
        flood(10);
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            spur_event_begin(rare);
            spur_event_end(rare);
        }
    }
    spur_pause();
    flood(1000);
    spur_resume();
    spur_stage_push(late);
    flood(700);
    work_ms(1);
    spur_stage_pop();
    CHECK(counts[0] == 7700 && counts[1] == 7700);
    return MPI_Finalize();
}
