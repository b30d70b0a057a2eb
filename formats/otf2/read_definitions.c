/* Turns OTF2's definitions into the model's: dense, by rank, with every reference checked. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/must.h"
#include "formats/otf2/placement_text.h"
#include "formats/otf2/roles.h"
#include "formats/otf2/stored_definitions.h"

static struct stored_process *process_of(const struct stored_definitions *stored, uint32_t id) {
    uint32_t place = id_map_get(&stored->process_places, id);
    return place == NONE ? NULL : &stored->processes.items[place];
}

static uint32_t host_of(const struct stored_definitions *stored, const struct stored_process *process) {
    return process ? id_map_get(&stored->node_names, process->node) : NONE;
}

/* Where a stored location goes. */
struct placement {
    uint32_t rank, stored_place;
    bool is_main;
};

static int compare_placements(const void *left, const void *right) {
    const struct placement *a = left;
    const struct placement *b = right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->is_main != b->is_main ? COMPARE(b->is_main, a->is_main) : COMPARE(a->stored_place, b->stored_place);
}

static void add_rank(struct definitions *definitions, const struct stored_definitions *stored, struct placement *main) {
    struct stored_process *process = process_of(stored, stored->locations.items[main->stored_place].process);
    main->rank = (uint32_t)definitions->ranks.count;
    main->is_main = true;
    if (process && process->rank == NONE)
        process->rank = main->rank;
    const char *host = stored_text(stored, host_of(stored, process));
    *MUST_ADD(&definitions->ranks) =
        (struct rank){.host = must_copy(host),
                      .program = must_copy(stored_text(stored, stored->locations.items[main->stored_place].program)),
                      .is_forked = stored->locations.items[main->stored_place].is_forked,
                      .is_only_sampled = stored->locations.items[main->stored_place].is_only_sampled};
}

/* MPI's ranks first. Then each other process that has a thread. A device belongs to the process that created it. */
static bool assign_ranks(struct definitions *definitions, const struct stored_definitions *stored,
                         struct placement *placements) {
    for (uint32_t i = 0; i < stored->world.size; i++) {
        uint32_t place = id_map_get(&stored->location_places, stored->world.members[i]);
        if (place == NONE || placements[place].is_main)
            return false;
        add_rank(definitions, stored, &placements[place]);
    }
    definitions->mpi_rank_count = stored->world.size;
    for (size_t i = 0; i < stored->locations.count; i++) {
        const struct stored_process *process = process_of(stored, stored->locations.items[i].process);
        if (!placements[i].is_main && stored->locations.items[i].type <= OTF2_LOCATION_TYPE_CPU_THREAD &&
            (!process || process->rank == NONE))
            add_rank(definitions, stored, &placements[i]);
    }
    for (size_t i = 0; i < stored->locations.count; i++) {
        const struct stored_process *process = process_of(stored, stored->locations.items[i].process);
        if (process && process->rank == NONE)
            process = process_of(stored, process->creator);
        if (process && !placements[i].is_main)
            placements[i].rank = process->rank;
    }
    return true;
}

static bool add_locations(struct archive *archive, const struct stored_definitions *stored, struct error *error) {
    struct definitions *definitions = &archive->trace.definitions;
    struct placement *placements = must_allocate(stored->locations.count, sizeof *placements);
    for (uint32_t i = 0; i < stored->locations.count; i++)
        placements[i] = (struct placement){NONE, i, false};
    bool good = assign_ranks(definitions, stored, placements) ||
                FAIL(error, "its list of MPI ranks names a location twice, or one that is not defined");
    if (good && (definitions->ranks.count == 0 || definitions->ranks.count > MAX_RANKS))
        good = FAIL(error, "it has %zu processes with a CPU thread; spur needs 1 to %d", definitions->ranks.count,
                    MAX_RANKS);
    sort_items(placements, stored->locations.count, sizeof *placements, compare_placements);
    for (uint32_t i = 0; good && i < stored->locations.count; i++) {
        const struct stored_location *location = &stored->locations.items[placements[i].stored_place];
        enum location_kind kind = location->type <= OTF2_LOCATION_TYPE_CPU_THREAD           ? LOCATION_THREAD
                                  : location->type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM ? LOCATION_DEVICE
                                  : location->type == STORED_SAMPLES                        ? LOCATION_SAMPLES
                                                                                            : LOCATION_OTHER;
        *MUST_ADD(&definitions->locations) = (struct location){
            location->id,
            must_copy(stored_text(stored, location->name)),
            kind,
            placements[i].rank,
            NONE,
            location->system_id,
            location->folded.from_ticks < location->folded.to_ticks ? location->folded : (struct span){0, 0}};
        *MUST_ADD(&archive->declared_events) = location->event_count;
        if (placements[i].is_main)
            definitions->ranks.items[placements[i].rank].first_location = i;
        if (placements[i].rank != NONE)
            definitions->ranks.items[placements[i].rank].location_count++;
    }
    free(placements);
    return good;
}

static void add_regions(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    bool paradigm_is_used = definitions_are_spurs(definitions);
    for (size_t i = 0; i < stored->regions.count; i++)
        paradigm_is_used |= stored->regions.items[i].paradigm == OTF2_PARADIGM_MPI;
    for (uint32_t i = 0; i < stored->regions.count; i++) {
        const struct stored_region *region = &stored->regions.items[i];
        const char *name = stored_text(stored, region->name);
        bool mpi = paradigm_is_used ? region->paradigm == OTF2_PARADIGM_MPI : strncasecmp(name, "MPI_", 4) == 0;
        bool is_on_file = region->role == OTF2_REGION_ROLE_FILE_IO || region->role == OTF2_REGION_ROLE_FILE_IO_METADATA;
        enum region_kind kind = region->flags & OTF2_REGION_FLAG_PHASE ? REGION_STAGE
                                : mpi                                  ? REGION_MPI
                                : is_on_file                           ? REGION_IO
                                                                       : kind_of_threads(region->paradigm);
        enum region_role role = region_is_of_threads(kind) || kind == REGION_IO ? role_of_otf2(region->role)
                                : region->paradigm == OTF2_PARADIGM_COMPILER    ? ROLE_COMPILED
                                                                                : ROLE_FUNCTION;
        if (region->paradigm == OTF2_PARADIGM_SAMPLING && definitions_are_spurs(definitions))
            continue;
        id_map_put(&archive->indexes[ID_REGION], region->id, (uint32_t)definitions->regions.count);
        *MUST_ADD(&definitions->regions) = (struct region){must_copy(name), kind, role,
                                                           region->paradigm == OTF2_PARADIGM_MEASUREMENT_SYSTEM ||
                                                               region->paradigm == OTF2_PARADIGM_SAMPLING};
    }
}

/* It is added if need be. */
static uint32_t find_region(struct definitions *definitions, const char *name, enum region_kind kind) {
    uint32_t index = 0;
    while (index < definitions->regions.count && (definitions->regions.items[index].kind != kind ||
                                                  strcmp(definitions->regions.items[index].name, name) != 0))
        index++;
    if (index == definitions->regions.count)
        *MUST_ADD(&definitions->regions) = (struct region){must_copy(name), kind, ROLE_FUNCTION, false};
    return index;
}

/* NULL unless it is a sound group of MPI ranks, or the self group. */
static const struct stored_group *use_group(struct definitions *definitions, const struct stored_definitions *stored,
                                            uint32_t id) {
    uint32_t place = id_map_get(&stored->group_places, id);
    if (place == NONE || stored->groups.items[place].kind != REGION_MPI)
        return NULL;
    struct stored_group *group = &stored->groups.items[place];
    if (group->type == OTF2_GROUP_TYPE_COMM_SELF || group->index != NONE)
        return group;
    for (uint32_t i = 0; i < group->size; i++)
        if (group->members[i] >= definitions->mpi_rank_count)
            return NULL;
    struct group ranks = {must_allocate(group->size, sizeof(uint32_t)), group->size};
    for (uint32_t i = 0; i < group->size; i++)
        ranks.ranks[i] = (uint32_t)group->members[i];
    group->index = (uint32_t)definitions->groups.count;
    *MUST_ADD(&definitions->groups) = ranks;
    return group;
}

/* Communicators of other paradigms are left out, since MPI records do not refer to them. */
static void add_communicators(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    struct id_map *indexes = &archive->indexes[ID_COMMUNICATOR];
    for (size_t i = 0; i < stored->communicators.count; i++) {
        const struct stored_communicator *communicator = &stored->communicators.items[i];
        const struct stored_group *first = use_group(definitions, stored, communicator->group);
        const struct stored_group *second = use_group(definitions, stored, communicator->second_group);
        if (!first ||
            (communicator->second_group != NONE && (!second || first->index == NONE || second->index == NONE)))
            continue;
        *MUST_ADD(&definitions->communicators) =
            (struct communicator){.name = must_copy(stored_text(stored, communicator->name)),
                                  .group = first->index,
                                  .second_group = second ? second->index : NONE,
                                  .parent = id_map_get(indexes, communicator->parent),
                                  .peers_are_ranks = first->flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
        id_map_put(indexes, communicator->id, (uint32_t)definitions->communicators.count - 1);
    }
}

static void add_counters(struct archive *archive, const struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->members.count; i++) {
        const struct stored_member *member = &stored->members.items[i];
        enum counter_mode mode = COUNTER_LEVEL;
        if (member->mode == OTF2_METRIC_ACCUMULATED_START || member->mode == OTF2_METRIC_ACCUMULATED_POINT)
            mode = COUNTER_TOTAL;
        else if (member->mode == OTF2_METRIC_ACCUMULATED_LAST || member->mode == OTF2_METRIC_ACCUMULATED_NEXT)
            mode = COUNTER_INCREASE;
        archive->has_next_values |= member->mode == OTF2_METRIC_ACCUMULATED_NEXT;
        *MUST_ADD(&archive->counter_scales) = member->scale;
        *MUST_ADD(&archive->trace.definitions.counters) =
            (struct counter){must_copy(stored_text(stored, member->name)), must_copy(stored_text(stored, member->unit)),
                             mode, member->mode};
    }
    for (size_t i = 0; i < archive->metrics.count; i++) {
        struct metric *metric = &archive->metrics.items[i];
        for (uint32_t k = 0; k < metric->count; k++) {
            uint32_t *counter = &archive->metric_counters.items[metric->first + k];
            *counter = id_map_get(&stored->member_places, *counter);
            if (*counter == NONE)
                metric->count = 0; /* its records are then skipped */
        }
    }
    struct id_map *indexes = &archive->indexes[ID_METRIC];
    for (size_t i = 0; i < stored->metric_instances.count; i++)
        id_map_put(indexes, stored->metric_instances.items[i].id,
                   id_map_get(indexes, stored->metric_instances.items[i].other));
}

/* Score-P gives a handle a name of its own only where it has no file, as for stdout. */
static uint32_t name_of_resource(const struct stored_definitions *stored, const struct stored_resource *resource) {
    uint32_t name = id_map_get(&stored->path_names, resource->path);
    return name == NONE ? resource->name : name;
}

static uint32_t add_resource(struct definitions *definitions, enum resource_kind kind, const char *name,
                             uint32_t communicator) {
    *MUST_ADD(&definitions->resources[kind]) = (struct resource){must_copy(name), communicator};
    return (uint32_t)definitions->resources[kind].count - 1;
}

/* Score-P has a handle for each open in each process. Those without a communicator become one file for each path. */
static void add_plain_files(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    size_t mpi_count = definitions->resources[RESOURCE_FILE].count;
    struct id_map *by_path = &archive->indexes[ID_PATH];
    for (size_t i = 0; i < stored->resources.count; i++) {
        const struct stored_resource *handle = &stored->resources.items[i];
        if (handle->kind != RESOURCE_FILE || id_map_get(&archive->indexes[ID_FILE], handle->id) != NONE)
            continue;
        uint32_t index = id_map_get(by_path, handle->path);
        if (index == NONE)
            index =
                add_resource(definitions, RESOURCE_FILE, stored_text(stored, name_of_resource(stored, handle)), NONE);
        if (handle->path != NONE)
            id_map_put(by_path, handle->path, index);
        id_map_put(&archive->indexes[ID_FILE], handle->id, index);
    }
    /* A deletion names the path itself. */
    for (size_t i = 0; i < stored->paths.count && !definitions_are_spurs(definitions); i++)
        if (id_map_get(by_path, stored->paths.items[i].id) == NONE)
            id_map_put(
                by_path, stored->paths.items[i].id,
                add_resource(definitions, RESOURCE_FILE, stored_text(stored, stored->paths.items[i].other), NONE));
    definitions->plain_file_count = (uint32_t)(definitions->resources[RESOURCE_FILE].count - mpi_count);
}

static void add_resources(struct archive *archive, const struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->resources.count; i++) {
        const struct stored_resource *resource = &stored->resources.items[i];
        uint32_t communicator = id_map_get(&archive->indexes[ID_COMMUNICATOR], resource->communicator);
        if (resource->kind == RESOURCE_WINDOW || communicator != NONE)
            id_map_put(&archive->indexes[resource->kind == RESOURCE_FILE ? ID_FILE : ID_WINDOW], resource->id,
                       add_resource(&archive->trace.definitions, resource->kind,
                                    stored_text(stored, name_of_resource(stored, resource)), communicator));
    }
    add_plain_files(archive, stored);
}

/* The records of one-sided epochs may name any. */
static void add_other_groups(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    for (size_t i = 0; definitions->resources[RESOURCE_WINDOW].count > 0 && i < stored->groups.count; i++) {
        const struct stored_group *group = use_group(definitions, stored, stored->groups.items[i].id);
        if (group && group->index != NONE)
            id_map_put(&archive->indexes[ID_GROUP], group->id, group->index);
    }
}

static void find_marks(struct archive *archive, const struct stored_definitions *stored) {
    static const char *const names[MARK_COUNT] = {
#define X(name, text, type, description) text,
        MARKS(X)
#undef X
    };
    for (size_t i = 0; i < stored->attributes.count; i++)
        for (uint32_t mark = 0; mark < MARK_COUNT; mark++)
            if (strcmp(stored_text(stored, stored->attributes.items[i].other), names[mark]) == 0)
                id_map_put(&archive->indexes[ID_ATTRIBUTE], stored->attributes.items[i].id, mark);
}

static void apply_location_properties(struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->location_properties.count; i++) {
        const struct stored_property *property = &stored->location_properties.items[i];
        uint32_t place = id_map_get(&stored->location_places, property->owner);
        if (place != NONE && strcmp(stored_text(stored, property->name), SAMPLES_PROPERTY) == 0) {
            stored->locations.items[place].type = STORED_SAMPLES;
            stored->locations.items[place].sampled = property->value;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), PROGRAM_PROPERTY) == 0) {
            stored->locations.items[place].program = (uint32_t)property->value;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), SYSTEM_ID_PROPERTY) == 0) {
            stored->locations.items[place].system_id = (uint32_t)property->value;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), FOLDED_FROM_PROPERTY) == 0) {
            stored->locations.items[place].folded.from_ticks = property->value;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), FOLDED_TO_PROPERTY) == 0) {
            stored->locations.items[place].folded.to_ticks = property->value;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), FORKED_PROPERTY) == 0) {
            stored->locations.items[place].is_forked = true;
        } else if (place != NONE && strcmp(stored_text(stored, property->name), ONLY_SAMPLED_PROPERTY) == 0) {
            stored->locations.items[place].is_only_sampled = true;
        }
    }
}

/* NONE if its location has none. */
static uint32_t rank_of_property(const struct stored_definitions *stored, const struct stored_property *property) {
    uint32_t place = id_map_get(&stored->location_places, property->owner);
    const struct stored_process *process =
        place == NONE ? NULL : process_of(stored, stored->locations.items[place].process);
    return process ? process->rank : NONE;
}

static void add_placements(struct definitions *definitions, const struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->location_properties.count; i++) {
        const struct stored_property *property = &stored->location_properties.items[i];
        uint32_t rank = rank_of_property(stored, property);
        struct rank *process = rank == NONE ? NULL : &definitions->ranks.items[rank];
        const char *name = stored_text(stored, property->name);
        const char *text = stored_text(stored, (uint32_t)property->value);
        if (process && !process->placement && strcmp(name, PLACEMENT_PROPERTY) == 0)
            process->placement = placement_of_text(text);
        else if (process && process->placement && strcmp(name, SCHEDULE_PROPERTY) == 0)
            placement_add_schedule(process->placement, text, process->location_count);
    }
}

static void add_remarks(struct definitions *definitions, const struct stored_definitions *stored) {
    static const char *const names[REMARK_KIND_COUNT] = REMARK_PROPERTIES;
    for (size_t i = 0; i < stored->location_properties.count; i++) {
        const struct stored_property *property = &stored->location_properties.items[i];
        uint32_t rank = rank_of_property(stored, property);
        for (int kind = 0; rank != NONE && kind < REMARK_KIND_COUNT; kind++)
            if (strcmp(stored_text(stored, property->name), names[kind]) == 0)
                definitions_add_remark(definitions, kind, stored_text(stored, (uint32_t)property->value),
                                       kind == REMARK_UNUSED_PATTERN || kind == REMARK_FAILED_COMMAND ? NONE : rank);
    }
}

/* A small file may use one long string for many things, and each gets a copy. A location may also begin a rank, with a
 * host and a program. */
static uint64_t name_bytes(const struct stored_definitions *stored) {
    uint64_t bytes = 0;
#define ADD_NAMES(list, id)                                                                                            \
    for (size_t i = 0; i < stored->list.count; i++)                                                                    \
    bytes += strlen(stored_text(stored, id))
    ADD_NAMES(regions, stored->regions.items[i].name);
    ADD_NAMES(regions, stored->regions.items[i].description);
    ADD_NAMES(locations, stored->locations.items[i].name);
    ADD_NAMES(locations, stored->locations.items[i].program);
    ADD_NAMES(locations, host_of(stored, process_of(stored, stored->locations.items[i].process)));
    ADD_NAMES(communicators, stored->communicators.items[i].name);
    ADD_NAMES(members, stored->members.items[i].name);
    ADD_NAMES(members, stored->members.items[i].unit);
    ADD_NAMES(resources, name_of_resource(stored, &stored->resources.items[i]));
    ADD_NAMES(paths, stored->paths.items[i].other);
    ADD_NAMES(lines, stored->lines.items[i].file);
    ADD_NAMES(generators, stored->generators.items[i].name);
    for (size_t i = 0; i < stored->location_properties.count; i++)
        if (strcmp(stored_text(stored, stored->location_properties.items[i].name), SCHEDULE_PROPERTY) == 0)
            bytes += strlen(stored_text(stored, (uint32_t)stored->location_properties.items[i].value));
#undef ADD_NAMES
    return bytes;
}

static bool convert(struct archive *archive, struct stored_definitions *stored, struct error *error) {
    apply_location_properties(stored);
    if (stored->ticks_per_second == 0)
        return FAIL(error, "it does not say how fast its clock ticks, so no time could be trusted");
    if (stored->regions.count >= MAX_REGIONS)
        return FAIL(error, "it has more than %d regions, which is spur's limit", MAX_REGIONS);
    if (stored->locations.count > MAX_LOCATIONS)
        return FAIL(error, "it has more than %d locations, which is spur's limit", MAX_LOCATIONS);
    if (name_bytes(stored) > MOST_WHOLE_FILE_BYTES / 2)
        return FAIL(error, "its names take more than 1 GiB in all, which is spur's limit");
    archive->trace.definitions.ticks_per_second = stored->ticks_per_second;
    archive->trace.definitions.start_unix_ns = stored->start_unix_ns;
    if (!add_locations(archive, stored, error))
        return false;
    add_remarks(&archive->trace.definitions, stored);
    add_placements(&archive->trace.definitions, stored);
    add_regions(archive, stored);
    archive->trace.definitions.lost_region = find_region(&archive->trace.definitions, LOST_NAME, REGION_EVENT);
    if (definitions_have_kind(&archive->trace.definitions, REGION_OPENMP)) {
        find_region(&archive->trace.definitions, IDLE_NAME, REGION_OPENMP);
        find_region(&archive->trace.definitions, FORK_NAME, REGION_OPENMP);
    }
    read_sample_definitions(archive, stored);
    add_communicators(archive, stored);
    read_teams(archive, stored);
    add_counters(archive, stored);
    add_resources(archive, stored);
    add_other_groups(archive, stored);
    find_marks(archive, stored);
    return true;
}

bool archive_read_definitions(struct archive *archive, const struct file_content *content, struct error *error) {
    struct stored_definitions stored;
    bool good = (stored_definitions_read(&stored, archive, content) ||
                 FAIL(error, "it is damaged or cut short. " COPY_IT_AGAIN)) &&
                convert(archive, &stored, error);
    stored_definitions_free(&stored);
    return good;
}
