/* Prints the CPU time, in nanoseconds, of one enter or leave, and of one malloc with its free. */
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/journal/clock.h"

enum { EVENTS = 200000, ALLOCATIONS = 5000000, BLOCK_BYTES = 64 };

static void *volatile block;

int main(void) {
    spur_event event = spur_event_register("event");
    uint64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < EVENTS / 2; i++) {
        spur_event_begin(event);
        spur_event_end(event);
    }
    uint64_t middle_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < ALLOCATIONS; i++) {
        block = malloc(BLOCK_BYTES);
        free(block);
    }
    printf("%f %f\n", (double)(middle_ns - start_ns) / EVENTS,
           (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - middle_ns) / ALLOCATIONS);
    return 0;
}
