/* A cursor gives global ids and times, so the archive needs no mapping tables and no clock offsets. */
#include "formats/trace/rewrite.h"

#include <stdlib.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"
#include "formats/trace/parts.h"
#include "formats/trace/publish.h"

struct rewriting {
    const struct trace *trace;
    struct location_link *links;
    struct publication publication;
};

static bool write_location(void *shared, size_t location, struct error *error) {
    static const struct clock_map same_clock;
    struct rewriting *self = shared;
    struct publication *publication = &self->publication;
    publication->event_paths[location] = must_format("%s/" SEALING_FOLDER "/%zu%s", publication->destination, location,
                                                     event_suffix(publication->plain));
    self->links[location].clock = &same_clock;
    struct cursor *cursor = self->trace->open_cursor(self->trace, (uint32_t)location);
    bool good = otf2_write_events(publication->event_paths[location], cursor, &self->links[location].facts, error);
    cursor->close(cursor);
    return good;
}

bool rewrite_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                   struct error *error) {
    size_t count = trace->definitions.locations.count;
    struct location_link *links = must_allocate(count, sizeof *links);
    char **paths = must_allocate(count, sizeof *paths);
    struct rewriting self = {trace, links, {destination, &trace->definitions, links, paths, options->plain}};
    char *scratch = must_format("%s/" SEALING_FOLDER, destination);
    bool good = tree_remove(scratch, error) &&
                (make_folders(scratch) || FAIL_SYSTEM(error, "cannot create the folder %s", scratch)) &&
                workers_run(&(struct work){count, &self, write_location, NULL, "writing"}, options->jobs, error) &&
                publish_archive(&self.publication, error);
    struct error ignored;
    tree_remove(scratch, &ignored);
    for (size_t i = 0; i < count; i++)
        free(paths[i]);
    free(paths);
    free(links);
    free(scratch);
    return good;
}
