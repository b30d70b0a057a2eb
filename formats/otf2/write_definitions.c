/* The definitions as OTF2, in the order and with the details that otf2-print, ViTE and Scalasca expect. Ids are the
 * model's indexes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/base/ticks.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/library.h"
#include "formats/otf2/placement_text.h"
#include "formats/otf2/roles.h"
#include "formats/otf2/write_local_definitions.h"

static const struct {
    const char *name, *description;
    OTF2_Type type;
} marks[MARK_COUNT] = {
#define X(name, text, type, description) {text, description, OTF2_TYPE_##type},
    MARKS(X)
#undef X
};

static const OTF2_LocationType location_types[] = {[LOCATION_THREAD] = OTF2_LOCATION_TYPE_CPU_THREAD,
                                                   [LOCATION_DEVICE] = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
                                                   [LOCATION_OTHER] = OTF2_LOCATION_TYPE_METRIC,
                                                   [LOCATION_SAMPLES] = OTF2_LOCATION_TYPE_CPU_THREAD};

/* Every string must precede its users, so the definitions are written twice: first to an archive that stores nothing,
 * which collects the strings. */
struct definition_writer {
    OTF2_GlobalDefWriter *out;
    const struct definitions *definitions;
    const struct location_link *links;
    struct names strings;
};

static uint32_t string(struct definition_writer *self, const char *text) {
    uint32_t id = names_add(&self->strings, 0, text);
    must_succeed(id != NONE);
    return id;
}

#define WRITE(self, Definition, ...) otf2_note(OTF2_GlobalDefWriter_Write##Definition((self)->out, __VA_ARGS__))

static void write_system(struct definition_writer *self) {
    const struct definitions *definitions = self->definitions;
    WRITE(self, SystemTreeNode, 0, string(self, "machine"), string(self, "machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    struct names hosts = {0};
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        const char *host = definitions->ranks.items[rank].host;
        size_t known = hosts.list.count;
        must_succeed(names_add(&hosts, 0, host) != NONE);
        if (hosts.list.count > known)
            WRITE(self, SystemTreeNode, (uint32_t)hosts.list.count, string(self, host), string(self, "node"), 0);
    }
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        const char *own_name = definitions->ranks.items[rank].name;
        char name[32];
        (void)snprintf(name, sizeof name, "%s %u", rank < definitions->mpi_rank_count ? "MPI Rank" : "Process", rank);
        WRITE(self, LocationGroup, rank, string(self, own_name ? own_name : name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
              names_find(&hosts, 0, definitions->ranks.items[rank].host) + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    names_free(&hosts);
    for (size_t i = 0; i < definitions->locations.count; i++) {
        const struct location *location = &definitions->locations.items[i];
        WRITE(self, Location, location->id, string(self, location->name), location_types[location->kind],
              self->links[i].facts.event_count, location->rank);
    }
    for (size_t i = 0; i < definitions->locations.count; i++) {
        const struct location *location = &definitions->locations.items[i];
        const struct rank *process = &definitions->ranks.items[location->rank];
        if (i == process->first_location)
            WRITE(self, LocationProperty, location->id, string(self, PROGRAM_PROPERTY), OTF2_TYPE_STRING,
                  (OTF2_AttributeValue){.stringRef = string(self, process->program)});
        if (i == process->first_location && process->is_forked)
            WRITE(self, LocationProperty, location->id, string(self, FORKED_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = 1});
        if (i == process->first_location && process->is_only_sampled)
            WRITE(self, LocationProperty, location->id, string(self, ONLY_SAMPLED_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = 1});
        if (location->system_id)
            WRITE(self, LocationProperty, location->id, string(self, SYSTEM_ID_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = location->system_id});
        /* The end of a profile's is OTF2's "undefined". */
        if (location->folded.to_ticks > 0) {
            WRITE(self, LocationProperty, location->id, string(self, FOLDED_FROM_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = location->folded.from_ticks});
            WRITE(self, LocationProperty, location->id, string(self, FOLDED_TO_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = location->folded.to_ticks});
        }
        if (location->kind == LOCATION_SAMPLES)
            WRITE(self, LocationProperty, location->id, string(self, SAMPLES_PROPERTY), OTF2_TYPE_UINT64,
                  (OTF2_AttributeValue){.uint64 = location->sampled == NONE
                                                      ? OTF2_UNDEFINED_LOCATION
                                                      : definitions->locations.items[location->sampled].id});
    }
}

static void write_remarks(struct definition_writer *self) {
    static const char *const properties[REMARK_KIND_COUNT] = REMARK_PROPERTIES;
    const struct definitions *definitions = self->definitions;
    for (size_t i = 0; i < definitions->remarks.count; i++) {
        struct remark remark = definitions->remarks.items[i];
        const struct name *text = &definitions->remark_texts.list.items[remark.text];
        uint32_t main = definitions->ranks.items[remark.rank == NONE ? 0 : remark.rank].first_location;
        WRITE(self, LocationProperty, definitions->locations.items[main].id, string(self, properties[text->kind]),
              OTF2_TYPE_STRING, (OTF2_AttributeValue){.stringRef = string(self, text->bytes)});
    }
}

/* It takes the text. */
static void write_property(struct definition_writer *self, const struct rank *process, const char *name, char *text) {
    WRITE(self, LocationProperty, self->definitions->locations.items[process->first_location].id, string(self, name),
          OTF2_TYPE_STRING, (OTF2_AttributeValue){.stringRef = string(self, text)});
    free(text);
}

static void write_placements(struct definition_writer *self) {
    for (size_t rank = 0; rank < self->definitions->ranks.count; rank++) {
        const struct rank *process = &self->definitions->ranks.items[rank];
        if (process->placement)
            write_property(self, process, PLACEMENT_PROPERTY, placement_text(process->placement));
        for (size_t i = 0; process->placement && i < process->placement->schedules.count; i++)
            write_property(self, process, SCHEDULE_PROPERTY, schedule_text(&process->placement->schedules.items[i]));
    }
}

/* The functions are regions too, from that id on. A region's description is its program or library. */
static void write_samples(struct definition_writer *self, uint32_t first_region) {
    const struct definitions *definitions = self->definitions;
    for (uint32_t i = 0; i < definitions->functions.count; i++) {
        uint32_t name = string(self, definitions->functions.items[i].name);
        WRITE(self, Region, first_region + i, name, name, string(self, definitions->functions.items[i].object),
              OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING, OTF2_REGION_FLAG_NONE, string(self, ""), 0, 0);
    }
    for (uint32_t i = 0; i < definitions->lines.count; i++)
        WRITE(self, SourceCodeLocation, i, string(self, definitions->lines.items[i].file),
              definitions->lines.items[i].number);
    bool *has_build = must_allocate(definitions->functions.count, sizeof *has_build);
    for (uint32_t i = 0; i < definitions->contexts.count; i++) {
        const struct calling_context *context = &definitions->contexts.items[i];
        WRITE(self, CallingContext, i, first_region + context->function, context->line, context->parent);
        if (context->is_inlined)
            WRITE(self, CallingContextProperty, i, string(self, INLINED_PROPERTY), OTF2_TYPE_UINT8,
                  (OTF2_AttributeValue){.uint8 = 1});
        const char *identity = definitions->functions.items[context->function].identity;
        if (!context->offset || !identity)
            continue;
        WRITE(self, CallingContextProperty, i, string(self, OFFSET_PROPERTY), OTF2_TYPE_UINT64,
              (OTF2_AttributeValue){.uint64 = context->offset});
        if (!has_build[context->function])
            WRITE(self, CallingContextProperty, i, string(self, BUILD_PROPERTY), OTF2_TYPE_STRING,
                  (OTF2_AttributeValue){.stringRef = string(self, identity)});
        has_build[context->function] = true;
    }
    free(has_build);
    for (uint32_t i = 0; i < definitions->sources.count; i++) {
        const struct sample_source *source = &definitions->sources.items[i];
        WRITE(self, InterruptGenerator, i, string(self, source->name),
              source->counts_time ? OTF2_INTERRUPT_GENERATOR_MODE_TIME : OTF2_INTERRUPT_GENERATOR_MODE_COUNT,
              OTF2_BASE_DECIMAL, source->counts_time ? -9 : 0, source->period);
    }
}

static void write_regions(struct definition_writer *self) {
    const struct definitions *definitions = self->definitions;
    uint32_t empty = string(self, "");
    uint32_t id = 0;
    for (; id < definitions->regions.count; id++) {
        const struct region *region = &definitions->regions.items[id];
        uint32_t name = string(self, region->name);
        bool mpi = region->kind == REGION_MPI;
        bool stage = region->kind == REGION_STAGE;
        /* Scalasca knows MPI's regions by their source file. */
        WRITE(self, Region, id, name, name, empty,
              stage                   ? OTF2_REGION_ROLE_CODE
              : region->is_artificial ? OTF2_REGION_ROLE_ARTIFICIAL
                                      : otf2_role_of(region->role),
              mpi                                  ? OTF2_PARADIGM_MPI
              : region_is_of_threads(region->kind) ? otf2_paradigm_of_threads(region->kind)
              : region->kind == REGION_IO          ? OTF2_PARADIGM_NONE
              : region->is_artificial              ? OTF2_PARADIGM_MEASUREMENT_SYSTEM
              : region->role == ROLE_COMPILED      ? OTF2_PARADIGM_COMPILER
                                                   : OTF2_PARADIGM_USER,
              stage ? OTF2_REGION_FLAG_PHASE : OTF2_REGION_FLAG_NONE, mpi ? string(self, "MPI") : empty, 0, 0);
    }
    /* Scalasca takes a region named like the program as the root of what lies between ProgramBegin and ProgramEnd. */
    struct names programs = {0};
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        string(self, definitions->ranks.items[rank].program);
        must_succeed(names_add(&programs, 0, basename(definitions->ranks.items[rank].program)) != NONE);
    }
    for (size_t i = 0; i < programs.list.count; i++) {
        uint32_t name = string(self, programs.list.items[i].bytes);
        WRITE(self, Region, id++, name, name, empty, OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MEASUREMENT_SYSTEM,
              OTF2_REGION_FLAG_NONE, empty, 0, 0);
    }
    names_free(&programs);
    write_samples(self, id);
}

static void write_communicators(struct definition_writer *self) {
    const struct definitions *definitions = self->definitions;
    uint32_t empty = string(self, "");
    uint64_t *members = must_allocate(definitions->mpi_rank_count, sizeof *members);
    for (uint32_t rank = 0; rank < definitions->mpi_rank_count; rank++)
        members[rank] = definitions->locations.items[definitions->ranks.items[rank].first_location].id;
    WRITE(self, Group, GROUP_OF_LOCATIONS, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
          OTF2_GROUP_FLAG_NONE, definitions->mpi_rank_count, members);
    WRITE(self, Group, GROUP_OF_SELF, empty, OTF2_GROUP_TYPE_COMM_SELF, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, 0,
          NULL);
    for (uint32_t i = 0; i < definitions->groups.count; i++) {
        const struct group *group = &definitions->groups.items[i];
        for (uint32_t k = 0; k < group->size; k++)
            members[k] = group->ranks[k];
        WRITE(self, Group, FIRST_GROUP + i, empty, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
              group->size, members);
    }
    free(members);
    for (uint32_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *communicator = &definitions->communicators.items[i];
        uint32_t name = string(self, communicator->name);
        uint32_t group = communicator->group == NONE ? GROUP_OF_SELF : FIRST_GROUP + communicator->group;
        if (communicator->second_group == NONE)
            WRITE(self, Comm, i, name, group, communicator->parent, OTF2_COMM_FLAG_NONE);
        else
            WRITE(self, InterComm, i, name, group, FIRST_GROUP + communicator->second_group, OTF2_UNDEFINED_COMM,
                  OTF2_COMM_FLAG_NONE);
    }
}

static bool has_teams(const struct definitions *definitions, enum region_kind kind) {
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        for (size_t i = 0; i < definitions->ranks.items[rank].teams.count; i++)
            if (definitions->ranks.items[rank].teams.items[i].kind == kind)
                return true;
    return false;
}

/* They follow MPI's groups and communicators. Each paradigm has a group of all threads, in which teams have places. */
static void write_teams(struct definition_writer *self, uint32_t group) {
    const struct definitions *definitions = self->definitions;
    uint32_t empty = string(self, "");
    uint64_t *members = must_allocate(definitions->locations.count, sizeof *members);
    uint32_t *places = must_allocate(definitions->locations.count, sizeof *places);
    uint32_t count = 0;
    for (size_t i = 0; i < definitions->locations.count; i++)
        if (definitions->locations.items[i].kind == LOCATION_THREAD)
            members[places[i] = count++] = definitions->locations.items[i].id;
    for (enum region_kind kind = REGION_OPENMP; kind <= REGION_PTHREAD; kind++)
        if (has_teams(definitions, kind))
            WRITE(self, Group, group++, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS, otf2_paradigm_of_threads(kind),
                  OTF2_GROUP_FLAG_NONE, count, members);
    uint32_t first_group = group;
    for (const struct rank *owner = definitions->ranks.items;
         owner < definitions->ranks.items + definitions->ranks.count; owner++) {
        for (const struct team *team = owner->teams.items; team < owner->teams.items + owner->teams.count; team++) {
            uint64_t *threads = must_allocate(team->size, sizeof *threads);
            for (uint32_t k = 0; k < team->size; k++)
                threads[k] = places[owner->first_location + team->threads[k]];
            WRITE(self, Group, group++, empty, OTF2_GROUP_TYPE_COMM_GROUP, otf2_paradigm_of_threads(team->kind),
                  OTF2_GROUP_FLAG_NONE, team->size, threads);
            free(threads);
        }
    }
    for (uint32_t i = 0; i < group - first_group; i++)
        WRITE(self, Comm, (uint32_t)definitions->communicators.count + i, empty, first_group + i, OTF2_UNDEFINED_COMM,
              OTF2_COMM_FLAG_NONE);
    free(members);
    free(places);
}

/* Those come at any time, and the others just before an Enter or a Leave. */
static bool is_asynchronous(const struct counter *counter) {
    return counter->otf2_mode == OTF2_METRIC_ACCUMULATED_NEXT ||
           (counter->mode == COUNTER_LEVEL && strcmp(counter->name, known_counters[KNOWN_MALLOC_PEAK].name) != 0);
}

static void write_counters(struct definition_writer *self) {
    static const OTF2_MetricMode modes[] = {[COUNTER_TOTAL] = OTF2_METRIC_ACCUMULATED_START,
                                            [COUNTER_INCREASE] = OTF2_METRIC_ACCUMULATED_LAST,
                                            [COUNTER_LEVEL] = OTF2_METRIC_ABSOLUTE_POINT};
    const struct definitions *definitions = self->definitions;
    for (uint32_t i = 0; i < definitions->counters.count; i++) {
        const struct counter *counter = &definitions->counters.items[i];
        WRITE(self, MetricMember, i, string(self, counter->name), string(self, ""), OTF2_METRIC_TYPE_USER,
              counter->otf2_mode ? counter->otf2_mode : modes[counter->mode], OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
              string(self, counter->unit));
    }
    for (uint32_t i = 0; i < definitions->counters.count; i++)
        WRITE(self, MetricClass, i, 1, &i,
              is_asynchronous(&definitions->counters.items[i]) ? OTF2_METRIC_ASYNCHRONOUS : OTF2_METRIC_SYNCHRONOUS,
              OTF2_RECORDER_KIND_CPU);
}

static void write_resources(struct definition_writer *self) {
    const struct definitions *definitions = self->definitions;
    for (uint32_t i = 0; i < definitions->resources[RESOURCE_WINDOW].count; i++) {
        const struct resource *window = &definitions->resources[RESOURCE_WINDOW].items[i];
        WRITE(self, RmaWin, i, string(self, window->name), window->communicator,
              OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    }
    size_t mpi_count = definitions_mpi_file_count(definitions);
    OTF2_IoParadigmRef posix = mpi_count > 0;
    if (mpi_count > 0)
        WRITE(self, IoParadigm, 0, string(self, "MPI-IO"), string(self, "MPI-IO"), OTF2_IO_PARADIGM_CLASS_PARALLEL,
              OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    if (definitions->plain_file_count > 0)
        WRITE(self, IoParadigm, posix, string(self, "POSIX"), string(self, "POSIX I/O"), OTF2_IO_PARADIGM_CLASS_SERIAL,
              OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
    struct names paths = {0};
    for (uint32_t i = 0; i < definitions->resources[RESOURCE_FILE].count; i++) {
        const struct resource *file = &definitions->resources[RESOURCE_FILE].items[i];
        size_t known = paths.list.count;
        uint32_t path = names_add(&paths, 0, file->name);
        must_succeed(path != NONE);
        if (path == known)
            WRITE(self, IoRegularFile, path, string(self, file->name), 0);
        WRITE(self, IoHandle, i, string(self, file->name), path, i < mpi_count ? 0 : posix, OTF2_IO_HANDLE_FLAG_NONE,
              file->communicator, OTF2_UNDEFINED_IO_HANDLE);
    }
    names_free(&paths);
}

static void write_what_uses_strings(struct definition_writer *self) {
    bool mpi = self->definitions->mpi_rank_count > 0;
    if (mpi)
        WRITE(self, Paradigm, OTF2_PARADIGM_MPI, string(self, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    if (has_teams(self->definitions, REGION_OPENMP) || definitions_have_kind(self->definitions, REGION_OPENMP))
        WRITE(self, Paradigm, OTF2_PARADIGM_OPENMP, string(self, "OpenMP"), OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN);
    if (has_teams(self->definitions, REGION_PTHREAD) || definitions_have_kind(self->definitions, REGION_PTHREAD))
        WRITE(self, Paradigm, OTF2_PARADIGM_PTHREAD, string(self, "Pthread"), OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT);
    write_system(self);
    write_remarks(self);
    write_placements(self);
    write_regions(self);
    bool has_groups = mpi || self->definitions->communicators.count > 0;
    if (has_groups)
        write_communicators(self);
    write_teams(self, has_groups ? FIRST_GROUP + (uint32_t)self->definitions->groups.count : 0);
    write_counters(self);
    write_resources(self);
    for (uint32_t mark = 0; mark < MARK_COUNT; mark++)
        WRITE(self, Attribute, mark, string(self, marks[mark].name), string(self, marks[mark].description),
              marks[mark].type);
}

static void write_clock(struct definition_writer *self) {
    const struct definitions *definitions = self->definitions;
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    for (size_t i = 0; i < definitions->locations.count; i++) {
        const struct location_link *link = &self->links[i];
        if (link->facts.event_count == 0)
            continue;
        uint64_t from = clock_map_apply(link->clock, link->facts.first_ticks);
        uint64_t to = clock_map_apply(link->clock, link->facts.last_ticks);
        first = from < first ? from : first;
        last = to > last ? to : last;
    }
    first = first < last ? first : last;
    WRITE(self, ClockProperties, definitions->ticks_per_second, first, last - first,
          definitions->start_unix_ns ? definitions->start_unix_ns : OTF2_UNDEFINED_TIMESTAMP);
}

/* A group or a mapping table must fit in one chunk. */
static uint64_t definition_chunk_bytes(const struct definitions *definitions, const struct location_link *links) {
    enum { BYTES_PER_ID = 10 };
    uint64_t ids = definitions->locations.count + definitions->regions.count + definitions->communicators.count +
                   definitions->groups.count + definitions->resources[RESOURCE_WINDOW].count +
                   definitions->resources[RESOURCE_FILE].count;
    for (size_t i = 0; i < definitions->locations.count; i++)
        ids = ids > links[i].context_count ? ids : links[i].context_count;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        ids = later(ids, definitions->communicators.count + definitions->ranks.items[rank].teams.count);
    uint64_t bytes = OTF2_CHUNK_SIZE_MIN;
    while (bytes < OTF2_CHUNK_SIZE_MAX && bytes < ids * BYTES_PER_ID)
        bytes *= 2;
    return bytes;
}

static void set_number(OTF2_Archive *archive, const char *property, uint64_t number) {
    char *text = must_format("%" PRIu64, number);
    if (number > 0)
        otf2_note(OTF2_Archive_SetProperty(archive, property, text, false));
    free(text);
}

static void describe_archive(OTF2_Archive *archive, const struct definitions *definitions) {
    otf2_note(OTF2_Archive_SetCreator(archive, definitions->creator));
    if (definitions->command)
        otf2_note(OTF2_Archive_SetDescription(archive, definitions->command));
    if (definitions->wall_clock_only)
        otf2_note(OTF2_Archive_SetBoolProperty(archive, WALL_CLOCK_PROPERTY, true, false));
    if (definitions_first_loss(definitions))
        otf2_note(OTF2_Archive_SetProperty(archive, LOSS_PROPERTY, definitions_first_loss(definitions)->text, false));
    set_number(archive, RESOLUTION_PROPERTY, definitions->resolution_ps);
    set_number(archive, RECORD_COST_PROPERTY, definitions->record_cost_ps);
}

static void write_local_definitions(struct definition_writer *self, uint64_t chunk_bytes, struct file_content *files) {
    uint32_t *programs = must_allocate(self->definitions->ranks.count, sizeof *programs);
    for (size_t rank = 0; rank < self->definitions->ranks.count; rank++)
        programs[rank] = string(self, self->definitions->ranks.items[rank].program);
    otf2_make_local_definitions(self->definitions, self->links, programs, chunk_bytes, files);
    free(programs);
}

bool otf2_write_definitions(const char *folder, const struct definitions *definitions,
                            const struct location_link *links, struct file_content *local_files, struct error *error) {
    struct definition_writer self = {.definitions = definitions, .links = links};
    otf2_begin_work();
    uint64_t chunk_bytes = definition_chunk_bytes(definitions, links);
    OTF2_Archive *archive = otf2_create_archive(folder, chunk_bytes, OTF2_SUBSTRATE_NONE);
    if (archive) {
        self.out = OTF2_Archive_GetGlobalDefWriter(archive);
        string(&self, "");
        write_what_uses_strings(&self);
        otf2_note(OTF2_Archive_Close(archive));
        archive = otf2_create_archive(folder, chunk_bytes, OTF2_SUBSTRATE_POSIX);
    }
    if (archive) {
        describe_archive(archive, definitions);
        write_local_definitions(&self, chunk_bytes, local_files);
        self.out = OTF2_Archive_GetGlobalDefWriter(archive);
        write_clock(&self);
        for (uint32_t id = 0; id < self.strings.list.count; id++)
            WRITE(&self, String, id, self.strings.list.items[id].bytes);
        write_what_uses_strings(&self);
        otf2_note(OTF2_Archive_Close(archive));
    }
    names_free(&self.strings);
    if (otf2_went_well(error))
        return true;
    error_prefix(error, "cannot write the definitions in %s", folder);
    return false;
}
