/* Decodes the global definitions that spur uses. A differential test holds this to libotf2. */
#include "formats/otf2/stored_definitions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/otf2/definition_file.h"
#include "formats/otf2/roles.h"

enum { MOST_FIELDS = 11 };

/* One record. Fields that an older OTF2 did not write are undefined, which is all bits set. */
struct definition {
    uint64_t of[MOST_FIELDS];
    const char *text;
    struct fields list; /* of as many numbers as the field before it says */
    struct stored_definitions *stored;
    struct archive *archive;
};

static uint32_t id_at(const struct definition *self, size_t field) {
    return (uint32_t)self->of[field];
}

static void add_clock(struct definition *self) {
    self->stored->ticks_per_second = self->of[0];
    self->stored->start_unix_ns = self->of[3] == OTF2_UNDEFINED_TIMESTAMP ? 0 : self->of[3];
}

static void add_string(struct definition *self) {
    id_map_put(&self->stored->string_places, id_at(self, 0), (uint32_t)self->stored->strings.count);
    *MUST_ADD(&self->stored->strings) = must(strndup(self->text, MAX_NAME_BYTES));
}

static void add_attribute(struct definition *self) {
    *MUST_ADD(&self->stored->attributes) = (struct stored_pair){id_at(self, 0), id_at(self, 1)};
}

static void add_node(struct definition *self) {
    id_map_put(&self->stored->node_names, id_at(self, 0), id_at(self, 1));
}

static void add_process(struct definition *self) {
    id_map_put(&self->stored->process_places, id_at(self, 0), (uint32_t)self->stored->processes.count);
    *MUST_ADD(&self->stored->processes) = (struct stored_process){id_at(self, 3), id_at(self, 4), NONE};
}

static void add_location(struct definition *self) {
    struct stored_definitions *stored = self->stored;
    if (id_map_get(&stored->location_places, self->of[0]) != NONE)
        return;
    id_map_put(&stored->location_places, self->of[0], (uint32_t)stored->locations.count);
    *MUST_ADD(&stored->locations) = (struct stored_location){
        self->of[0], self->of[3], id_at(self, 1), id_at(self, 4), (OTF2_LocationType)self->of[2], .program = NONE};
}

static void add_region(struct definition *self) {
    bool is_old = self->of[9] == UINT64_MAX;
    *MUST_ADD(&self->stored->regions) =
        (struct stored_region){id_at(self, 0),
                               id_at(self, 1),
                               id_at(self, 2),
                               is_old ? OTF2_PARADIGM_UNKNOWN : (OTF2_Paradigm)self->of[9],
                               is_old ? 0 : id_at(self, 10),
                               (OTF2_RegionRole)self->of[8]};
}

/* Before OTF2 1.2, a group had only the first of its two types, and those of communicators were all MPI's. */
static OTF2_GroupType type_of(const struct definition *self) {
    static const OTF2_GroupType old_types[] = {
        [4] = OTF2_GROUP_TYPE_COMM_GROUP, [5] = OTF2_GROUP_TYPE_COMM_SELF, [6] = OTF2_GROUP_TYPE_COMM_LOCATIONS};
    if (self->of[4] == UINT64_MAX)
        return self->of[2] < LENGTH(old_types) ? old_types[self->of[2]] : OTF2_GROUP_TYPE_UNKNOWN;
    return (OTF2_GroupType)self->of[4];
}

static void add_group(struct definition *self) {
    struct stored_definitions *stored = self->stored;
    OTF2_GroupType type = type_of(self);
    bool is_mpi = self->of[4] == UINT64_MAX || self->of[5] == OTF2_PARADIGM_MPI;
    enum region_kind kind = is_mpi ? REGION_MPI : kind_of_threads((OTF2_Paradigm)self->of[5]);
    struct stored_group *world = is_mpi ? &stored->world : &stored->threads[kind == REGION_PTHREAD];
    bool is_world = type == OTF2_GROUP_TYPE_COMM_LOCATIONS && !world->members;
    if (kind == REGION_EVENT || (!is_world && type != OTF2_GROUP_TYPE_COMM_GROUP && type != OTF2_GROUP_TYPE_COMM_SELF))
        return;
    struct stored_group group = {type,
                                 self->of[4] == UINT64_MAX ? 0 : id_at(self, 6),
                                 must_allocate(self->of[3], sizeof *group.members),
                                 id_at(self, 3),
                                 NONE,
                                 kind,
                                 id_at(self, 0)};
    for (uint32_t i = 0; i < group.size; i++)
        group.members[i] = take_number(&self->list);
    if (is_world) {
        *world = group;
    } else {
        id_map_put(&stored->group_places, id_at(self, 0), (uint32_t)stored->groups.count);
        *MUST_ADD(&stored->groups) = group;
    }
}

static void add_communicator(struct definition *self) {
    *MUST_ADD(&self->stored->communicators) =
        (struct stored_communicator){id_at(self, 0), id_at(self, 1), id_at(self, 2), NONE, id_at(self, 3)};
}

static void add_inter_communicator(struct definition *self) {
    *MUST_ADD(&self->stored->communicators) =
        (struct stored_communicator){id_at(self, 0), id_at(self, 1), id_at(self, 2), id_at(self, 3), id_at(self, 4)};
}

static void add_member(struct definition *self) {
    id_map_put(&self->stored->member_places, id_at(self, 0), (uint32_t)self->stored->members.count);
    double scale = pow(self->of[6] == OTF2_BASE_BINARY ? 2 : 10, (double)(int64_t)self->of[7]);
    *MUST_ADD(&self->stored->members) =
        (struct stored_member){id_at(self, 1), id_at(self, 8), (OTF2_MetricMode)self->of[4], scale};
}

static void add_metric_class(struct definition *self) {
    struct archive *archive = self->archive;
    id_map_put(&archive->indexes[ID_METRIC], id_at(self, 0), (uint32_t)archive->metrics.count);
    *MUST_ADD(&archive->metrics) = (struct metric){(uint32_t)archive->metric_counters.count, id_at(self, 1)};
    if (id_at(self, 1) > archive->most_metric_values && id_at(self, 1) <= UINT8_MAX)
        archive->most_metric_values = id_at(self, 1);
    for (unsigned i = 0; i < self->of[1]; i++)
        *MUST_ADD(&archive->metric_counters) = (uint32_t)take_number(&self->list);
}

static void add_metric_instance(struct definition *self) {
    *MUST_ADD(&self->stored->metric_instances) = (struct stored_pair){id_at(self, 0), id_at(self, 1)};
}

static void add_window(struct definition *self) {
    *MUST_ADD(&self->stored->resources) =
        (struct stored_resource){id_at(self, 0), id_at(self, 1), id_at(self, 2), RESOURCE_WINDOW, NONE};
}

static void add_file(struct definition *self) {
    *MUST_ADD(&self->stored->resources) =
        (struct stored_resource){id_at(self, 0), id_at(self, 1), id_at(self, 5), RESOURCE_FILE, id_at(self, 2)};
}

static void add_path(struct definition *self) {
    id_map_put(&self->stored->path_names, id_at(self, 0), id_at(self, 1));
    *MUST_ADD(&self->stored->paths) = (struct stored_pair){id_at(self, 0), id_at(self, 1)};
}

/* The value follows its type, and is a number only for some types. */
static void add_location_property(struct definition *self) {
    if (self->of[3] == OTF2_TYPE_UINT64 || self->of[3] == OTF2_TYPE_STRING)
        *MUST_ADD(&self->stored->location_properties) =
            (struct stored_property){self->of[0], take_number(&self->list), id_at(self, 1)};
}

static void add_line(struct definition *self) {
    *MUST_ADD(&self->stored->lines) = (struct stored_line){id_at(self, 0), id_at(self, 1), id_at(self, 2)};
}

static void add_context(struct definition *self) {
    *MUST_ADD(&self->stored->contexts) =
        (struct stored_context){id_at(self, 0), id_at(self, 1), id_at(self, 2), id_at(self, 3)};
}

static void add_context_property(struct definition *self) {
    bool has_number = self->of[2] == OTF2_TYPE_UINT64 || self->of[2] == OTF2_TYPE_STRING;
    *MUST_ADD(&self->stored->context_properties) =
        (struct stored_property){self->of[0], has_number ? take_number(&self->list) : 0, id_at(self, 1)};
}

static void add_generator(struct definition *self) {
    *MUST_ADD(&self->stored->generators) = (struct stored_generator){id_at(self, 0),
                                                                     id_at(self, 1),
                                                                     self->of[2] == OTF2_INTERRUPT_GENERATOR_MODE_TIME,
                                                                     self->of[3] == OTF2_BASE_BINARY,
                                                                     (int64_t)self->of[4],
                                                                     self->of[5]};
}

/* By the number that stands for the kind in a file. In a layout, n is a number and b a byte, each one field. * is a
 * list, . the rest, and t a text. Older versions of OTF2 may stop at a |. The comments name the fields. */
static const struct {
    const char *layout;
    void (*add)(struct definition *self);
} kinds[] = {
    [5] = {"nnn|n", add_clock},               /* ticks per second, offset, length, date */
    [10] = {"nt", add_string},                /* id */
    [11] = {"nn", add_attribute},             /* id, name */
    [12] = {"nn", add_node},                  /* id, name */
    [13] = {"nnbn|n", add_process},           /* id, name, type, node, creator */
    [14] = {"nnbnn", add_location},           /* id, name, type, events, process */
    [15] = {"nnnbnnn|nbbn", add_region},      /* id, name, description, 5 unused, role, paradigm, flags */
    [18] = {"nnbn*|bbn", add_group},          /* id, name, old type, size, type, paradigm, flags */
    [19] = {"nnnbbbbnn", add_member},         /* id, name, description, type, mode, unused, base, exponent, unit */
    [20] = {"nb*", add_metric_class},         /* id, members */
    [21] = {"nn", add_metric_instance},       /* id, class */
    [22] = {"nnnn", add_communicator},        /* id, name, group, parent */
    [24] = {"nnn", add_window},               /* id, name, communicator */
    [29] = {"nnn|b.", add_location_property}, /* location, name, old value, type */
    [33] = {"nnn", add_line},                 /* id, file, number */
    [34] = {"nnnn", add_context},             /* id, region, line, parent */
    [35] = {"nnb.", add_context_property},    /* context, name, type */
    [36] = {"nnbbnn", add_generator},         /* id, name, mode, base, exponent, period */
    [38] = {"nn", add_path},                  /* of a regular file: id, name */
    [39] = {"nn", add_path},                  /* of a directory */
    [40] = {"nnnbnn", add_file},              /* id, name, file, paradigm, flags, communicator */
    [43] = {"nnnnn", add_inter_communicator}, /* id, name, two groups, parent */
};

static void take_definition(void *shared, unsigned type, struct fields *fields, const uint8_t *end) {
    struct definition *self = shared;
    if (type >= LENGTH(kinds) || !kinds[type].layout)
        return;
    memset(self->of, 0xFF, sizeof self->of);
    size_t count = 0;
    for (const char *at = kinds[type].layout; *at && !(*at == '|' && fields->at == end); at++) {
        if (*at == 'n' || *at == 'b')
            self->of[count++] = *at == 'n' ? take_number(fields) : take_byte(fields);
        else if (*at == 't')
            self->text = take_text(fields, end);
        else if (*at == '*' || *at == '.')
            self->list = *fields;
        for (uint64_t i = 0; *at == '*' && i < self->of[count - 1] && fields->at <= end; i++)
            take_number(fields);
        if (fields->bad || fields->at > end)
            return;
    }
    kinds[type].add(self);
}

const char *stored_text(const struct stored_definitions *stored, uint32_t id) {
    uint32_t place = id_map_get(&stored->string_places, id);
    return place == NONE ? "" : stored->strings.items[place];
}

bool stored_definitions_read(struct stored_definitions *stored, struct archive *archive,
                             const struct file_content *content) {
    *stored = (struct stored_definitions){0};
    return definition_file_walk(content, archive->definition_chunk_bytes, take_definition,
                                &(struct definition){.stored = stored, .archive = archive});
}

void stored_definitions_free(struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->strings.count; i++)
        free(stored->strings.items[i]);
    for (size_t i = 0; i < stored->groups.count; i++)
        free(stored->groups.items[i].members);
    void *lists[] = {stored->strings.items,      stored->processes.items,    stored->locations.items,
                     stored->regions.items,      stored->groups.items,       stored->world.members,
                     stored->threads[0].members, stored->threads[1].members, stored->communicators.items,
                     stored->members.items,      stored->attributes.items,   stored->metric_instances.items,
                     stored->resources.items,    stored->paths.items,        stored->location_properties.items,
                     stored->lines.items,        stored->contexts.items,     stored->context_properties.items,
                     stored->generators.items};
    for (size_t i = 0; i < LENGTH(lists); i++)
        free(lists[i]);
    struct id_map *maps[] = {&stored->string_places, &stored->process_places, &stored->location_places,
                             &stored->group_places,  &stored->member_places,  &stored->node_names,
                             &stored->path_names};
    for (size_t i = 0; i < LENGTH(maps); i++)
        id_map_free(maps[i]);
}
