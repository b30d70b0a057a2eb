/* Reads meanings from names. */
#include "analyzer/replay/vocabulary.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/must.h"

static bool starts_with(const char *name, const char *prefix) {
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static enum call_role role_of(const struct region *region) {
    /* The first whose beginning fits counts. */
    static const struct {
        const char *prefix;
        enum call_role role;
    } roles[] = {
        {"MPI_Initialized", CALL_PLAIN},
        {"MPI_Init", CALL_INIT},
        {"MPI_Finalized", CALL_PLAIN},
        {"MPI_Finalize", CALL_FINALIZE},
        {"MPI_Abort", CALL_ABORT},
        {"MPI_File_", CALL_FILE},
        {"MPI_Recv", CALL_BLOCKING_RECEIVE},
        {"MPI_Sendrecv", CALL_BLOCKING_RECEIVE},
        {"MPI_Irecv", CALL_RECEIVE},
        {"MPI_Mrecv", CALL_RECEIVE},
        {"MPI_Imrecv", CALL_RECEIVE},
        {"MPI_Probe", CALL_BLOCKING_PROBE},
        {"MPI_Mprobe", CALL_BLOCKING_PROBE},
        {"MPI_Iprobe", CALL_IPROBE},
        {"MPI_Improbe", CALL_IPROBE},
        {"MPI_Test_cancelled", CALL_QUERY},
        {"MPI_Test", CALL_TEST},
        {"MPI_Win_test", CALL_TEST},
        {"MPI_Win_post", CALL_WINDOW_POST},
        {"MPI_Win_start", CALL_WINDOW_START},
        {"MPI_Win_complete", CALL_WINDOW_COMPLETE},
        {"MPI_Win_wait", CALL_WINDOW_WAIT},
        {"MPI_Waitany", CALL_WAIT_ANY},
        {"MPI_Waitsome", CALL_WAIT_ANY},
        {"MPI_Ssend", CALL_SYNCHRONOUS_SEND},
        {"MPI_Issend", CALL_SYNCHRONOUS_SEND},
        {"MPI_Neighbor_", CALL_NEIGHBOURHOOD},
        {"MPI_Get_", CALL_QUERY},
        {"MPI_Type_", CALL_QUERY},
        {"MPI_Comm_rank", CALL_QUERY},
        {"MPI_Comm_size", CALL_QUERY},
    };
    for (size_t i = 0; region->kind == REGION_MPI && i < LENGTH(roles); i++)
        if (starts_with(region->name, roles[i].prefix))
            return roles[i].role;
    return region->kind == REGION_IO ? CALL_FILE : CALL_PLAIN;
}

/* CALL_PLAIN for a block of the program's own code. */
static enum call_role thread_role_of(const struct definitions *definitions, const struct region *region) {
    if (strcmp(region->name, IDLE_NAME) == 0 || strcmp(region->name, BETWEEN_THREADS_NAME) == 0)
        return CALL_IDLE;
    if (strcmp(region->name, FORK_NAME) == 0)
        return CALL_FORK;
    if (region->role == ROLE_BARRIER || region->role == ROLE_IMPLICIT_BARRIER)
        return CALL_THREAD_BARRIER;
    if (region->role < ROLE_IMPLICIT_BARRIER || region->role > ROLE_THREAD_CALL)
        return CALL_PLAIN;
    if (definitions_are_spurs(definitions) || !starts_with(region->name, "pthread_cond_"))
        return region->role == ROLE_TASK_WAIT ? CALL_TASK_WAIT : CALL_THREADS;
    return strstr(region->name, "wait")                                          ? CALL_AWAIT_SIGNAL
           : strstr(region->name, "signal") || strstr(region->name, "broadcast") ? CALL_SIGNAL
                                                                                 : CALL_THREADS;
}

static enum activity activity_of(const struct region *region, enum call_role role) {
    if (role == CALL_FILE)
        return region->kind == REGION_MPI ? ACTIVITY_MPI_IO : ACTIVITY_IO;
    if (region->kind != REGION_MPI)
        return role == CALL_PLAIN ? ACTIVITY_COMPUTE : role == CALL_IDLE ? ACTIVITY_IDLE : ACTIVITY_THREADS;
    return starts_with(region->name, "MPI_Init") || role == CALL_FINALIZE ? ACTIVITY_MPI_OTHER : ACTIVITY_COMM;
}

static uint32_t find_counter(const struct definitions *definitions, const char *name) {
    for (uint32_t i = 0; i < definitions->counters.count; i++)
        if (definitions->counters.items[i].mode != COUNTER_LEVEL &&
            strcmp(definitions->counters.items[i].name, name) == 0)
            return i;
    return NONE;
}

static void follow(struct vocabulary *vocabulary, uint32_t counter, uint32_t extra) {
    if (counter == NONE)
        return;
    vocabulary->counters[counter].total = vocabulary->total_count++;
    vocabulary->counters[counter].extra = extra;
    vocabulary->counters[counter].may_fall &= extra != NONE;
}

/* What the program says counts before what the hardware does. */
static void find_flops(struct vocabulary *vocabulary) {
    const struct definitions *definitions = vocabulary->definitions;
    uint32_t stated = find_counter(definitions, FLOPS_NAME);
    uint32_t counted[] = {NONE, find_counter(definitions, "PAPI_FP_OPS")};
    if (counted[1] == NONE) {
        counted[0] = find_counter(definitions, "PAPI_SP_OPS");
        counted[1] = find_counter(definitions, "PAPI_DP_OPS");
    }
    follow(vocabulary, stated, NONE);
    vocabulary->cycles_counter = NONE;
    for (size_t i = 0; i < LENGTH(counted); i++) {
        if (counted[i] == NONE)
            continue;
        vocabulary->counters[counted[i]].is_counted_flops = true;
        vocabulary->cycles_counter = find_counter(definitions, CYCLES_NAME);
        if (stated == NONE)
            follow(vocabulary, counted[i], NONE);
    }
}

static void find_known_counters(struct vocabulary *vocabulary, struct extras *extras) {
    const struct definitions *definitions = vocabulary->definitions;
    for (enum known_counter known = 0; known < KNOWN_COUNTER_COUNT; known++) {
        uint32_t i = definitions_find_known(definitions, known);
        if (i == NONE)
            continue;
        vocabulary->counters[i].known = known;
        uint32_t extra = known >= KNOWN_VISIBLE && known <= KNOWN_SAMPLES_LOST ? NONE : extras_add_known(extras, known);
        if (known < KNOWN_PETSC_LOG)
            follow(vocabulary, i, extra);
    }
}

/* A level, such as a temperature, has no share that belongs to an event. */
static void find_counters(struct vocabulary *vocabulary, struct extras *extras) {
    const struct definitions *definitions = vocabulary->definitions;
    vocabulary->counters = must_allocate(definitions->counters.count, sizeof *vocabulary->counters);
    for (size_t i = 0; i < definitions->counters.count; i++) {
        bool is_total = definitions->counters.items[i].mode == COUNTER_TOTAL;
        vocabulary->counters[i] = (struct counter_meaning){
            NONE, NONE, KNOWN_COUNTER_COUNT, is_total, !is_total || definitions_are_spurs(definitions), false};
    }
    find_flops(vocabulary);
    find_known_counters(vocabulary, extras);
    for (uint32_t i = 0; i < definitions->counters.count && vocabulary->total_count < MAX_COUNTERS; i++) {
        const struct counter *counter = &definitions->counters.items[i];
        if (vocabulary->counters[i].total != NONE || vocabulary->counters[i].known != KNOWN_COUNTER_COUNT ||
            counter->mode == COUNTER_LEVEL)
            continue;
        uint32_t extra = extras->first_own;
        while (extra < extras->list.count && strcmp(extras->list.items[extra].name, counter->name) != 0)
            extra++;
        follow(vocabulary, i,
               extra < extras->list.count ? extra : extras_add_own(extras, counter->name, counter->unit));
        if (i == vocabulary->cycles_counter)
            extras->cycles = extra;
        if (vocabulary->counters[i].is_counted_flops)
            extras->counted_flops[extras->counted_flops[0] != NONE] = extra;
    }
}

static uint32_t number(struct names *names, uint32_t kind, const char *name) {
    uint32_t found = names_add(names, kind, name);
    must_succeed(found != NONE);
    return found;
}

bool vocabulary_init(struct vocabulary *vocabulary, const struct definitions *definitions, struct extras *extras,
                     struct error *error) {
    *vocabulary =
        (struct vocabulary){.definitions = definitions, .idle_region = NONE, .fork_region = NONE, .extras = extras};
    number(&vocabulary->stages, 0, MAIN_STAGE_NAME);
    find_counters(vocabulary, extras);
    if (!vocabulary_grow(vocabulary, error))
        return false;
    if (definitions_folded_span(definitions).to_ticks > 0 && vocabulary->stages.list.count > 1 &&
        vocabulary->stages.list.count < MAX_STAGES)
        vocabulary->several_stages = number(&vocabulary->stages, 0, SEVERAL_STAGES_NAME);
    return true;
}

/* The program may have an event called `write` too. In a trace that is followed, that may come after the call. */
static void set_calls_apart(struct vocabulary *vocabulary) {
    const struct definitions *definitions = vocabulary->definitions;
    size_t event_count = vocabulary->events.list.count;
    bool *is_taken = must_allocate(event_count, sizeof *is_taken);
    for (size_t i = 0; i < vocabulary->region_count; i++)
        is_taken[vocabulary->regions[i].event] |= definitions->regions.items[i].kind != REGION_IO;
    for (size_t i = 0; i < vocabulary->region_count; i++) {
        uint32_t *event = &vocabulary->regions[i].event;
        while (definitions->regions.items[i].kind == REGION_IO && *event < event_count && is_taken[*event]) {
            char *name = must_format("%s (libc)", vocabulary->events.list.items[*event].bytes);
            *event = number(&vocabulary->events, false, name);
            free(name);
        }
    }
    free(is_taken);
}

bool vocabulary_grow(struct vocabulary *vocabulary, struct error *error) {
    const struct definitions *definitions = vocabulary->definitions;
    vocabulary->regions =
        must(reallocarray(vocabulary->regions, definitions->regions.count + 1, sizeof *vocabulary->regions));
    for (; vocabulary->region_count < definitions->regions.count; vocabulary->region_count++) {
        size_t i = vocabulary->region_count;
        const struct region *region = &definitions->regions.items[i];
        bool is_stage = region->kind == REGION_STAGE;
        enum call_role role =
            region_is_of_threads(region->kind) ? thread_role_of(definitions, region) : role_of(region);
        if (role == CALL_IDLE && !vocabulary_is_between_threads(vocabulary, ACTIVITY_IDLE, (uint32_t)i))
            vocabulary->idle_region = (uint32_t)i;
        vocabulary->fork_region = role == CALL_FORK ? (uint32_t)i : vocabulary->fork_region;
        vocabulary->regions[i] = (struct region_meaning){
            .event = number(&vocabulary->events, is_stage, region->name),
            .stage = is_stage ? number(&vocabulary->stages, 0, region->name) : NONE,
            .activity = (uint8_t)activity_of(region, role),
            .role = (uint8_t)role,
        };
    }
    set_calls_apart(vocabulary);
    vocabulary->pause_event = names_find(&vocabulary->events, false, PAUSE_NAME);
    if (definitions->regions.count > MAX_REGIONS)
        return FAIL(error, "it has more than %d regions, which is spur's limit", MAX_REGIONS);
    return vocabulary->stages.list.count <= MAX_STAGES ||
           FAIL(error, "it has more than %d stages, which is spur's limit. Use events for most of them", MAX_STAGES);
}

void vocabulary_add_code(struct vocabulary *vocabulary, const struct code *code) {
    const struct definitions *definitions = vocabulary->definitions;
    vocabulary->code = code;
    vocabulary->function_events = must_allocate(definitions->functions.count, sizeof(uint32_t));
    for (size_t i = 0; i < definitions->functions.count; i++) {
        uint32_t event = names_find(&vocabulary->events, 0, definitions->functions.items[i].name);
        vocabulary->function_events[i] = event != NONE ? event : names_find(&vocabulary->events, 0, code->names[i]);
    }
}

void vocabulary_free(struct vocabulary *vocabulary) {
    free(vocabulary->function_events);
    free(vocabulary->regions);
    free(vocabulary->counters);
    names_free(&vocabulary->events);
    names_free(&vocabulary->stages);
}
