/* random_work SEED ROUNDS: a little of all that a trace has, in an order that only the seed decides. All ranks draw the
 * same numbers. So two runs differ only in their times. An odd seed has threads, and an even one stages. */
#include <fcntl.h>
#include <mpi.h>
#include <spur/spur.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EVENT_COUNT = 3, STAGE_COUNT = 2, MOST_DEPTH = 3, WORDS = 64, TAGS = 1000, LATE_TAG = TAGS };

static uint64_t state;
static int has_threads;
static int next_rank, rank_before, file;
static spur_event events[EVENT_COUNT], overlapping;
static spur_stage stages[STAGE_COUNT];
static spur_counter cells;
static int out[WORDS], in[WORDS], late_word;
static MPI_Request late = MPI_REQUEST_NULL;
static MPI_Win window;

static int draw(int count) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)(state >> 33) % count;
}

static void exchange(void) {
    int count = draw(WORDS);
    int tag = draw(TAGS);
    MPI_Request requests[2];
    if (draw(2)) {
        MPI_Sendrecv(out, count, MPI_INT, next_rank, tag, in, WORDS, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        return;
    }
    MPI_Irecv(in, WORDS, MPI_INT, rank_before, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, count, MPI_INT, next_rank, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Its receive stays open for many rings. */
static void exchange_late(void) {
    if (late == MPI_REQUEST_NULL) {
        MPI_Irecv(&late_word, 1, MPI_INT, rank_before, LATE_TAG, MPI_COMM_WORLD, &late);
        return;
    }
    MPI_Send(out, 1, MPI_INT, next_rank, LATE_TAG, MPI_COMM_WORLD);
    MPI_Wait(&late, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static void work_together(void) {
    MPI_Request request;
    int kind = draw(4);
    if (kind == 0) {
        MPI_Allreduce(out, in, 1 + draw(4), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else if (kind == 1) {
        MPI_Bcast(in, draw(WORDS), MPI_INT, 0, MPI_COMM_WORLD);
    } else if (kind == 2) {
        MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Put(out, 2, MPI_INT, next_rank, 0, 2, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
}

static void use_file(void) {
    size_t size = 1 + (size_t)draw(sizeof out);
    if ((draw(2) ? pwrite(file, out, size, 0) : pread(file, in, size, 0)) < 0)
        exit(1);
}

static void work_in_threads(void) {
#pragma omp parallel num_threads(1 + has_threads)
    {
        spur_event_begin(events[0]);
        spur_flops(3);
        spur_event_end(events[0]);
    }
}

static void do_something_rare(void) {
    int kind = draw(40);
    if (kind == 0) {
        exchange_late();
    } else if (kind < 3) {
        work_in_threads();
    } else if (kind < 6) {
        spur_event_end(overlapping);
    } else if (kind < 9) {
        spur_pause();
        exchange();
        spur_resume();
    } else if (kind < 20) {
        spur_event_begin(events[1]);
        spur_event_begin(overlapping);
        spur_flops(1);
        spur_event_end(events[1]);
        spur_flops(4);
        spur_event_end(overlapping);
    } else if (kind < 30) {
        use_file();
    } else {
        work_together();
    }
}

static void work(int depth) { /* NOLINT(misc-no-recursion) */
    for (int left = 1 + draw(4); left > 0; left--) {
        int kind = draw(depth < MOST_DEPTH ? 16 : 7);
        spur_event event = events[draw(EVENT_COUNT)];
        if (kind < 3) {
            spur_flops(1 + draw(9));
        } else if (kind < 5) {
            spur_count(cells, draw(100));
        } else if (kind == 5) {
            exchange();
        } else if (kind == 6) {
            do_something_rare();
        } else {
            spur_event_begin(event);
            work(depth + 1);
            spur_event_end(event);
        }
    }
}

static void prepare(void) {
    static int exposed[2];
    int rank = 0;
    int size = 0;
    char name[32];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next_rank = (rank + 1) % size;
    rank_before = (rank + size - 1) % size;
    (void)snprintf(name, sizeof name, "data-%d", rank);
    file = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < EVENT_COUNT; i++)
        events[i] = spur_event_register((const char[]){(char)('a' + i), '\0'});
    for (int i = 0; i < STAGE_COUNT; i++)
        stages[i] = spur_stage_register((const char[]){(char)('S' + i), '\0'});
    overlapping = spur_event_register("overlapping");
    cells = spur_counter_register("cells", "");
    MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (argc < 3)
        return 2;
    state = strtoull(argv[1], NULL, 10);
    has_threads = (int)(state % 2);
    prepare();
    SPUR_SECTION_AS(run, "run");
    int stage_depth = 0;
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        if (draw(500) == 0 && stage_depth < STAGE_COUNT && !has_threads)
            spur_stage_push(stages[stage_depth++]);
        if (draw(500) == 0 && stage_depth > 0 && stage_depth--)
            spur_stage_pop();
        work(0);
    }
    while (stage_depth-- > 0)
        spur_stage_pop();
    if (late != MPI_REQUEST_NULL)
        exchange_late();
    SPUR_SECTION_END(run);
    MPI_Win_free(&window);
    MPI_Finalize();
    return close(file) != 0;
}
