/* An open OTF2 archive, as the parts of the reader see it. */
#pragma once

#include "formats/model/clock_map.h"
#include "formats/model/trace.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/id_map.h"
#include "formats/otf2/manifest.h"

/* The kinds of id that event records hold. */
enum id_kind {
    ID_REGION,
    ID_COMMUNICATOR,
    ID_METRIC,
    ID_ATTRIBUTE,
    ID_WINDOW,
    ID_FILE, /* an IoHandle */
    ID_PATH, /* an IoFile. Its index is among the files too */
    ID_CONTEXT,
    ID_GENERATOR,
    ID_TEAM, /* a communicator of threads. Its index is among its rank's */
    ID_GROUP,
    ID_KIND_COUNT
};

/* The counters whose values one Metric record holds: a run of `metric_counters`. */
struct metric {
    uint32_t first, count;
};

struct archive {
    struct trace trace;
    char *folder, *name; /* the files are FOLDER/NAME.otf2, FOLDER/NAME.def and FOLDER/NAME/... */
    char *anchor_name;   /* in that folder. It may have been renamed */
    struct manifest manifest;
    uint64_t event_chunk_bytes, definition_chunk_bytes;
    bool has_local_definitions;
    bool has_next_values; /* a metric is ACCUMULATED_NEXT */
    /* From OTF2's global ids to indexes into the definitions, into `metrics`, and to an `enum mark`. */
    struct id_map indexes[ID_KIND_COUNT];
    VECTOR(struct metric) metrics;
    uint32_t most_metric_values; /* that one record can have */
    VECTOR(uint32_t) metric_counters;
    VECTOR(double) counter_scales;    /* by counter: from stored values to its unit */
    VECTOR(uint32_t) context_regions; /* by calling context; NONE for one that is only sampled */
    VECTOR(uint64_t) declared_events; /* by location. Other tools get this wrong, so it is only a hint */
};

/* What a location's own .def file says: how its ids become indexes, and its times global ones. */
struct local_definitions {
    struct id_map indexes[ID_KIND_COUNT]; /* as the archive's. An id that is not in here is global already */
    struct clock_map clock;
};

/* Among a location's indexes: its id is mapped, but to nothing that is defined. */
#define NO_DEFINITION (NONE - 1)

#define COPY_IT_AGAIN "The trace cannot be read without it; copy it again from where it was recorded"

/* In this order. libotf2 reads neither, since it trusts their counts and lengths. The errors do not name the file. */
bool archive_read_anchor(struct archive *archive, const struct file_content *content, struct error *error);
bool archive_read_definitions(struct archive *archive, const struct file_content *content, struct error *error);

/* Free `local` even if this fails. */
bool archive_read_local_definitions(const struct archive *archive, uint64_t location_id,
                                    struct local_definitions *local, struct error *error);
void local_definitions_free(struct local_definitions *local);

/* What a file that the archive calls NAME... is called in its folder. */
const char *archive_file_name(const struct archive *archive, const char *name);

/* The packed file if there is one, else the plain one. The caller frees the path. */
char *archive_event_path(const struct archive *archive, uint64_t location_id);

struct cursor *archive_open_cursor(const struct trace *trace, uint32_t location);

/* For an archive that `has_next_values`. It takes over the cursor. */
struct cursor *place_next_values(struct cursor *stored, const struct counter *counters);
