/* Both write into the SEALING_FOLDER first. A cursor gives global ids and times, so a rewritten archive needs no
 * mapping tables and no clock offsets. */
#include "formats/trace/rewrite.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"
#include "formats/journal/folder.h"
#include "formats/otf2/reader.h"
#include "formats/trace/parts.h"
#include "formats/trace/publish.h"
#include "formats/trace/remove.h"

struct rewriting {
    const struct trace *trace;
    struct location_link *links;
    struct publication publication;
    int level;
};

static bool write_location(void *shared, size_t location, struct error *error) {
    static const struct clock_map same_clock;
    struct rewriting *self = shared;
    struct publication *publication = &self->publication;
    char *path = must_format("%s/" SEALING_FOLDER "/%zu%s", publication->plan.destination, location,
                             event_suffix(publication->plan.plain));
    publication->placings[location] = (struct placing){.event_path = path, NONE};
    self->links[location].clock = &same_clock;
    struct cursor *cursor = self->trace->open_cursor(self->trace, (uint32_t)location);
    bool good = otf2_write_events(path, self->level, cursor, &self->links[location].facts, error);
    cursor->close(cursor);
    return good;
}

static bool make_anew(const char *folder, struct error *error) {
    return tree_remove(folder, error) &&
           (make_folders(folder) || FAIL_SYSTEM(error, "cannot create the folder %s", folder));
}

bool rewrite_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                   struct error *error) {
    size_t count = trace->definitions.locations.count;
    struct location_link *links = must_allocate(count, sizeof *links);
    struct placing *placings = must_allocate(count, sizeof *placings);
    struct rewriting self = {
        trace,
        links,
        {&trace->definitions, links, placings, .plan = {destination, options->plain, .jobs = options->jobs}},
        options->level};
    char *scratch = must_format("%s/" SEALING_FOLDER, destination);
    bool good = make_anew(scratch, error) &&
                workers_run(&(struct work){count, &self, write_location, NULL, "writing"}, options->jobs, error) &&
                publish_archive(&self.publication, error);
    struct error ignored;
    tree_remove(scratch, &ignored);
    for (size_t i = 0; i < count; i++)
        free(placings[i].event_path);
    free(placings);
    free(links);
    free(scratch);
    return good;
}

/* But for the folder of locations and the anchor. */
static bool move_files(const char *from, const char *to, struct error *error) {
    struct listing listing = {0};
    bool good = (make_folders(to) || FAIL_SYSTEM(error, "cannot create the folder %s", to)) &&
                folder_list(from, &listing, error);
    for (size_t i = 0; good && i < listing.names.count; i++)
        if (strcmp(listing.names.items[i], ARCHIVE_NAME) != 0 && strcmp(listing.names.items[i], ANCHOR_FILE) != 0)
            good = move_between(from, to, listing.names.items[i], error);
    listing_free(&listing);
    return good;
}

/* An archive may have further files, such as a viewer's markers. */
static bool have_room(const char *from, const char *to, struct error *error) {
    struct listing listing = {0};
    bool good = folder_list(from, &listing, error);
    for (size_t i = 0; good && i < listing.names.count; i++)
        good = strcmp(listing.names.items[i], ARCHIVE_NAME) == 0 ||
               is_absent_or_of_archive(to, listing.names.items[i], error);
    listing_free(&listing);
    return good;
}

bool copy_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                struct error *error) {
    char *scratch = must_format("%s/" SEALING_FOLDER, destination);
    char *copied = must_format("%s/" ARCHIVE_NAME, scratch);
    char *locations = must_format("%s/" ARCHIVE_NAME, destination);
    bool good = make_anew(scratch, error);
    if (trace->format == TRACE_JOURNAL)
        good = good && seal_copy((const struct journal *)trace, destination, options, error);
    else
        good = good && otf2_copy(trace, scratch, options->plain, error) && have_room(scratch, destination, error) &&
               have_room(copied, locations, error) && remove_archive(destination, error) &&
               move_files(scratch, destination, error) && move_files(copied, locations, error) &&
               publish_anchor(scratch, destination, error);
    struct error ignored;
    tree_remove(scratch, &ignored);
    free(scratch);
    free(copied);
    free(locations);
    return good;
}
