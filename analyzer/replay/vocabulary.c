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
        {"MPI_Recv", CALL_BLOCKING_RECEIVE},
        {"MPI_Sendrecv", CALL_BLOCKING_RECEIVE},
        {"MPI_Irecv", CALL_RECEIVE},
        {"MPI_Mrecv", CALL_RECEIVE},
        {"MPI_Imrecv", CALL_RECEIVE},
        {"MPI_Probe", CALL_BLOCKING_PROBE},
        {"MPI_Mprobe", CALL_BLOCKING_PROBE},
        {"MPI_Iprobe", CALL_IPROBE},
        {"MPI_Improbe", CALL_IPROBE},
        {"MPI_Test_cancelled", CALL_INQUIRY},
        {"MPI_Test", CALL_TEST},
        {"MPI_Waitany", CALL_WAIT_ANY},
        {"MPI_Waitsome", CALL_WAIT_ANY},
        {"MPI_Ssend", CALL_SYNCHRONOUS_SEND},
        {"MPI_Issend", CALL_SYNCHRONOUS_SEND},
        {"MPI_Neighbor_", CALL_NEIGHBOURHOOD},
        {"MPI_Get_", CALL_INQUIRY},
        {"MPI_Type_", CALL_INQUIRY},
        {"MPI_Comm_rank", CALL_INQUIRY},
        {"MPI_Comm_size", CALL_INQUIRY},
    };
    for (size_t i = 0; region->kind == REGION_MPI && i < LENGTH(roles); i++)
        if (starts_with(region->name, roles[i].prefix))
            return roles[i].role;
    return CALL_PLAIN;
}

static enum activity activity_of(const struct region *region) {
    if (region->kind != REGION_MPI)
        return ACTIVITY_COMPUTE;
    bool other = starts_with(region->name, "MPI_Init") || starts_with(region->name, "MPI_File_") ||
                 role_of(region) == CALL_FINALIZE;
    return other ? ACTIVITY_MPI_OTHER : ACTIVITY_COMM;
}

static uint32_t find_counter(const struct definitions *definitions, const char *name) {
    for (uint32_t i = 0; i < definitions->counters.count; i++)
        if (definitions->counters.items[i].mode != COUNTER_LEVEL &&
            strcmp(definitions->counters.items[i].name, name) == 0)
            return i;
    return NONE;
}

static void find_flops(struct vocabulary *vocabulary) {
    const struct definitions *definitions = vocabulary->definitions;
    uint32_t *counters = vocabulary->flops_counters;
    counters[0] = find_counter(definitions, FLOPS_NAME);
    counters[1] = NONE;
    if (counters[0] == NONE)
        counters[0] = find_counter(definitions, "PAPI_FP_OPS");
    if (counters[0] == NONE) {
        counters[0] = find_counter(definitions, "PAPI_DP_OPS");
        counters[1] = find_counter(definitions, "PAPI_SP_OPS");
    }
}

static uint32_t number(struct names *names, uint32_t kind, const char *name) {
    uint32_t found = names_add(names, kind, name);
    must_succeed(found != NONE);
    return found;
}

bool vocabulary_init(struct vocabulary *vocabulary, const struct definitions *definitions, struct error *error) {
    *vocabulary = (struct vocabulary){
        .definitions = definitions, .regions = must_allocate(definitions->regions.count, sizeof *vocabulary->regions)};
    number(&vocabulary->stages, 0, MAIN_STAGE_NAME);
    for (size_t i = 0; i < definitions->regions.count; i++) {
        const struct region *region = &definitions->regions.items[i];
        bool is_stage = region->kind == REGION_STAGE;
        vocabulary->regions[i] = (struct region_meaning){
            .event = number(&vocabulary->events, is_stage, region->name),
            .stage = is_stage ? number(&vocabulary->stages, 0, region->name) : NONE,
            .activity = (uint8_t)activity_of(region),
            .role = (uint8_t)role_of(region),
        };
    }
    find_flops(vocabulary);
    if (definitions->regions.count > MAX_REGIONS)
        return FAIL(error, "it has more than %d regions, which is spur's limit", MAX_REGIONS);
    return vocabulary->stages.list.count <= MAX_STAGES ||
           FAIL(error, "it has more than %d stages, which is spur's limit. Use events for most of them", MAX_STAGES);
}

void vocabulary_free(struct vocabulary *vocabulary) {
    free(vocabulary->regions);
    names_free(&vocabulary->events);
    names_free(&vocabulary->stages);
}
