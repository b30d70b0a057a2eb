/* Reads a trace through spur/analyze.h: for each stage and event, the slowest rank and how much of it was waiting.
 *
 *     cc slowest.c $(pkg-config --cflags --libs spur-analyze) -o slowest && ./slowest run.spur */
#include <spur/analyze.h>
#include <stdio.h>

static void print_slowest(const spur_profile *profile, int stage, int event) {
    spur_perf_info slowest = {0};
    int slowest_rank = -1;
    for (int rank = 0; rank < spur_profile_rank_count(profile); rank++) {
        spur_perf_info info;
        if (spur_profile_get(profile, stage, event, rank, &info) == 0 && info.time > slowest.time) {
            slowest = info;
            slowest_rank = rank;
        }
    }
    if (slowest_rank >= 0)
        printf("%s / %s: rank %d, %lld calls, %.6f s, %.6f s of it waiting\n",
               spur_profile_name(profile, SPUR_STAGES, stage), spur_profile_name(profile, SPUR_EVENTS, event),
               slowest_rank, (long long)slowest.count, slowest.time, slowest.sync_time);
}

int main(int argc, char **argv) {
    char message[1024];
    spur_profile *profile = spur_profile_open(argc > 1 ? argv[1] : "run.spur", message, sizeof message);
    if (!profile) {
        (void)fprintf(stderr, "%s\n", message);
        return 2;
    }
    for (int i = 0; i < spur_profile_count(profile, SPUR_WARNINGS); i++)
        (void)fprintf(stderr, "warning: %s\n", spur_profile_name(profile, SPUR_WARNINGS, i));
    for (int stage = 0; stage < spur_profile_count(profile, SPUR_STAGES); stage++)
        for (int event = 0; event < spur_profile_count(profile, SPUR_EVENTS); event++)
            print_slowest(profile, stage, event);
    spur_profile_close(profile);
    return 0;
}
