/* Uses counters, settings, pauses and memory in known amounts; the argument says which. */
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <spur/spur.h>
#include <stdlib.h>
#include <string.h>

enum { MB = 1000000 };

/* Volatile, so that the compiler keeps allocations that nothing reads. */
static void *volatile blocks[8];

static void recurse(spur_event event, int depth) { /* NOLINT(misc-no-recursion): that is what is measured */
    spur_event_begin(event);
    if (depth > 1)
        recurse(event, depth - 1);
    spur_event_end(event);
}

static void counters(void) {
    spur_counter cells = spur_counter_register("cells", "cell");
    spur_counter odd = spur_counter_register("=\"odd\", %s\n", NULL);
    spur_event outer = spur_event_register("outer");
    spur_event inner = spur_event_register("inner");
    spur_stage_push(spur_stage_register("Refine"));
    spur_event_begin(outer);
    spur_count(cells, 100);
    for (int i = 0; i < 3; i++) {
        spur_event_begin(inner);
        spur_count(cells, -7);
        spur_count(odd, 0.5);
        spur_cpu_to_gpu(1000);
        spur_gpu_flops(2e6);
        spur_gpu_time(0.25);
        spur_event_end(inner);
    }
    spur_gpu_to_cpu(64);
    spur_flops(2e6);
    spur_event_set_dof(outer, 0, 10);
    spur_event_set_dof(outer, 0, 40);
    spur_event_set_error(outer, 7, 0.125);
    spur_event_end(outer);
    spur_stage_pop();
    recurse(outer, 4);
    spur_event_set_dof(outer, 0, 5);
}

static void hidden(void) {
    spur_stage scratch = spur_stage_register("Scratch");
    recurse(spur_event_register("shown"), 1);
    recurse(spur_event_register("secret"), 1);
    spur_event_set_visible(spur_event_register("secret"), 0);
    spur_stage_set_visible(scratch, 0);
    spur_stage_push(scratch);
    recurse(spur_event_register("doodle"), 1);
    spur_stage_pop();
}

static void *work_on_a_thread(void *unused) {
    recurse(spur_event_register("work"), 1);
    return unused;
}

/* Of nine instances of `work`, four count. */
static void pauses(void) {
    spur_event work = spur_event_register("work");
    spur_event_begin(work);
    spur_event_pause(work);
    spur_event_end(work);
    spur_event_pause(work);
    spur_event_resume(work);
    recurse(work, 1);
    spur_event_begin(work);
    spur_event_resume(work);
    spur_event_end(work);
    recurse(work, 1);

    spur_pause();
    recurse(work, 1);
    spur_flops(1000);
    pthread_t thread;
    pthread_create(&thread, NULL, work_on_a_thread, NULL);
    pthread_join(thread, NULL);
    spur_resume();
    spur_flops(1);
    recurse(work, 1);
    recurse(work, 1);
    spur_event_pause(work);
    recurse(work, 1);
}

static void misuse(void) {
    spur_event event = spur_event_register("event");
    spur_count(spur_counter_register("cells", ""), NAN);
    spur_gpu_time(-1);
    spur_event_set_dof(event, 8, 1);
    spur_event_resume(event);
    spur_resume();
    spur_count(0, 1);
    spur_event_set_dof(12345, 0, 1);
    recurse(event, 1);
}

static void *touched(size_t bytes) {
    char *block = malloc(bytes);
    for (size_t at = 0; block && at < bytes; at += 1024)
        ((volatile char *)block)[at] = 1;
    return block;
}

/* In MB, the process holds 0, 10, (40) 10, (35) 15, 5 and then 12. */
static void memory(void) {
    mallopt(M_MMAP_THRESHOLD, MB / 2);
    {
        SPUR_SECTION("keep");
        blocks[0] = touched((size_t)10 * MB);
    }
    for (int i = 1; i <= 2; i++) {
        SPUR_SECTION("scratch");
        blocks[1] = touched((size_t)15 * i * MB);
        free(blocks[1]);
    }
    {
        SPUR_SECTION("outer");
        blocks[1] = malloc((size_t)5 * MB);
        SPUR_SECTION("inner");
        blocks[2] = malloc((size_t)20 * MB);
        free(blocks[2]);
    }
    {
        SPUR_SECTION("release");
        free(blocks[0]);
    }
    SPUR_SECTION("family");
    void *aligned = NULL;
    blocks[0] = calloc(1000, 1000);
    blocks[1] = realloc(blocks[1], (size_t)6 * MB);
    blocks[2] = posix_memalign(&aligned, 64, MB) == 0 ? aligned : NULL;
    blocks[3] = aligned_alloc(64, MB);
    blocks[4] = memalign(64, MB);
    blocks[5] = valloc(MB);
    blocks[6] = reallocarray(NULL, 1000, 1000);
}

static void *allocate_late(void *unused) {
    work_on_a_thread(NULL);
    blocks[1] = malloc((size_t)20 * MB);
    return unused;
}

static void late_memory(void) {
    work_on_a_thread(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_late, NULL);
    pthread_join(thread, NULL);
    blocks[0] = malloc((size_t)10 * MB);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"counters", counters}, {"hidden", hidden}, {"pauses", pauses},
                 {"misuse", misuse},     {"memory", memory}, {"late_memory", late_memory}};
    for (size_t i = 0; argc > 1 && i < sizeof parts / sizeof parts[0]; i++)
        if (strcmp(argv[1], parts[i].name) == 0)
            parts[i].run();
    return 0;
}
