/* OTF2's global definitions as they are stored: by id, in any order, and referring to each other by id. */
#pragma once

#include <otf2/otf2.h>

#include "formats/otf2/archive.h"

struct stored_process { /* a LocationGroup */
    uint32_t node, creator;
    uint32_t rank; /* NONE until ranks are assigned */
};

struct stored_location {
    uint64_t id, event_count;
    uint32_t name, process;
    OTF2_LocationType type; /* or STORED_SAMPLES */
    uint64_t sampled;
    uint32_t program, system_id;
    bool is_forked, is_only_sampled;
    struct span folded;
};

enum { STORED_SAMPLES = UINT8_MAX };

struct stored_property {
    uint64_t owner, value;
    uint32_t name;
};

struct stored_line {
    uint32_t id, file, number;
};

struct stored_context {
    uint32_t id, region, line, parent;
};

struct stored_generator {
    uint32_t id, name;
    bool counts_time, is_binary;
    int64_t exponent;
    uint64_t period;
};

struct stored_region {
    uint32_t id, name, description;
    OTF2_Paradigm paradigm;
    OTF2_RegionFlag flags;
    OTF2_RegionRole role;
};

struct stored_group {
    OTF2_GroupType type;
    OTF2_GroupFlag flags;
    uint64_t *members;
    uint32_t size;
    uint32_t index;        /* in the definitions; NONE until it is needed */
    enum region_kind kind; /* REGION_MPI, or one of threads */
    uint32_t id;
};

struct stored_communicator {
    uint32_t id, name, group, second_group, parent;
};

struct stored_member {
    uint32_t name, unit;
    OTF2_MetricMode mode;
    double scale;
};

struct stored_resource {
    uint32_t id, name, communicator;
    enum resource_kind kind;
    uint32_t path; /* the IoFile of a handle */
};

struct stored_pair {
    uint32_t id, other;
};

struct stored_definitions {
    uint64_t ticks_per_second, start_unix_ns;
    VECTOR(char *) strings;
    VECTOR(struct stored_process) processes;
    VECTOR(struct stored_location) locations;
    VECTOR(struct stored_region) regions;
    VECTOR(struct stored_group) groups; /* those of communicators and teams */
    struct stored_group world;          /* MPI's COMM_LOCATIONS */
    struct stored_group threads[2];     /* OpenMP's, and that of POSIX threads */
    VECTOR(struct stored_communicator) communicators;
    VECTOR(struct stored_member) members;
    VECTOR(struct stored_resource) resources;
    VECTOR(struct stored_pair) paths;                   /* and their names */
    VECTOR(struct stored_pair) attributes;              /* and their names */
    VECTOR(struct stored_pair) metric_instances;        /* and their classes */
    VECTOR(struct stored_property) location_properties; /* those that are numbers or strings */
    VECTOR(struct stored_line) lines;
    VECTOR(struct stored_context) contexts;
    VECTOR(struct stored_property) context_properties;
    VECTOR(struct stored_generator) generators;
    /* From ids to places in the lists above; for nodes and paths, to their names. */
    struct id_map string_places, process_places, location_places, group_places, member_places, node_names, path_names;
};

/* False if the file is damaged. Metric classes go straight into the archive, with their members' ids in
 * `metric_counters`. Free `stored` even if this fails. */
bool stored_definitions_read(struct stored_definitions *stored, struct archive *archive,
                             const struct file_content *content);
void stored_definitions_free(struct stored_definitions *stored);

/* Empty if there is no such string. */
const char *stored_text(const struct stored_definitions *stored, uint32_t id);

/* After the locations and the regions are placed. */
void read_sample_definitions(struct archive *archive, const struct stored_definitions *stored);

/* After the locations are placed. */
void read_teams(struct archive *archive, const struct stored_definitions *stored);
