/* Prints what spur/analyze.h gives for the first rank of a trace's stage and event, as JSON with the summary's keys. */
#include <spur/analyze.h>
#include <stdio.h>

int main(int argc, char **argv) {
    spur_profile *profile = argc > 3 ? spur_profile_open(argv[1], NULL, 0) : NULL;
    int stage = spur_profile_find(profile, SPUR_STAGES, argv[2]);
    int event = *argv[3] ? spur_profile_find(profile, SPUR_EVENTS, argv[3]) : SPUR_WHOLE_STAGE;
    spur_perf_info i;
    if (spur_profile_get(profile, stage, event, 0, &i) != 0 ||
        spur_profile_get(profile, stage, event, spur_profile_rank_count(profile), &i) == 0) {
        spur_profile_close(profile);
        return 1;
    }
    double own = 0;
    (void)spur_profile_get_counter(profile, stage, event, 0, spur_profile_find(profile, SPUR_COUNTERS, "cells"), &own);
    const struct {
        const char *key;
        double value;
    } fields[] = {{"recursion_depth", i.depth},
                  {"count", (double)i.count},
                  {"time_s", i.time},
                  {"time2_s2", i.time2},
                  {"flops", i.flops},
                  {"flops2", i.flops2},
                  {"sync_s", i.sync_time},
                  {"compute_s", i.compute_time},
                  {"comm_s", i.comm_time},
                  {"mpi_other_s", i.mpi_other_time},
                  {"io_s", i.io_time},
                  {"bytes_read", i.bytes_read},
                  {"bytes_written", i.bytes_written},
                  {"reductions", i.num_reductions},
                  {"petsc_messages", i.petsc_messages},
                  {"petsc_message_bytes", i.petsc_message_length},
                  {"petsc_reductions", i.petsc_reductions},
                  {"dof0", i.dof[0]},
                  {"error7", i.errors[7]},
                  {"mem_increase_bytes", i.mem_increase},
                  {"malloc_space_bytes", i.malloc_space},
                  {"malloc_increase_bytes", i.malloc_increase},
                  {"malloc_increase_event_bytes", i.malloc_increase_event},
                  {"cpu_to_gpu_count", i.cpu_to_gpu_count},
                  {"gpu_to_cpu_count", i.gpu_to_cpu_count},
                  {"cpu_to_gpu_bytes", i.cpu_to_gpu_size},
                  {"gpu_to_cpu_bytes", i.gpu_to_cpu_size},
                  {"gpu_flops", i.gpu_flops},
                  {"gpu_time_s", i.gpu_time}};
    printf("{\"id\": %d, \"visible\": %d, \"active\": %d, \"messages\": %.17g, \"bytes\": %.17g, \"cells\": %.17g, "
           "\"fields\": {",
           i.id, i.visible, i.active, i.num_messages, i.message_length, own);
    for (size_t k = 0; k < sizeof fields / sizeof fields[0]; k++)
        printf("%s\"%s\": %.17g", k ? ", " : "", fields[k].key, fields[k].value);
    puts("}}");
    spur_profile_close(profile);
    return 0;
}
