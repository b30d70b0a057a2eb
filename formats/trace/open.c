/* Tells the kinds of trace apart. */
#include "formats/trace/open.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/otf2/reader.h"

#define WHAT_TO_GIVE "Give the folder that `spur record` wrote, or the .otf2 file of an OTF2 archive"

static struct trace *open_anchor_in(const char *folder, const char *name, struct error *error) {
    char *anchor = must_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
    struct trace *trace = otf2_open(anchor, error);
    free(anchor);
    return trace;
}

static struct trace *open_only_anchor(const char *folder, struct error *error) {
    struct listing listing;
    if (!folder_list(folder, &listing, error))
        return NULL;
    const char *anchors[2] = {NULL, NULL};
    for (size_t i = 0; i < listing.names.count && !anchors[1]; i++)
        if (ends_with(listing.names.items[i], ".otf2"))
            anchors[anchors[0] != NULL] = listing.names.items[i];
    struct trace *trace = NULL;
    if (anchors[1])
        error_set(error, "%s holds several archives, such as %s and %s. Name the one to read", folder, anchors[0],
                  anchors[1]);
    else if (anchors[0])
        trace = open_anchor_in(folder, anchors[0], error);
    else
        error_set(error, "%s holds neither an archive nor a journal. " WHAT_TO_GIVE, folder);
    listing_free(&listing);
    return trace;
}

struct trace *trace_open(const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set_system(error, "cannot read %s", path);
        error_advise(error, WHAT_TO_GIVE);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode)) {
        if (ends_with(path, ".otf2"))
            return otf2_open(path, error);
        error_set(error, "%s is not a trace. " WHAT_TO_GIVE, path);
        return NULL;
    }
    if (exists_in(path, ANCHOR_FILE))
        return open_anchor_in(path, ANCHOR_FILE, error);
    if (exists_in(path, JOURNAL_FOLDER))
        return (struct trace *)journal_open(path, error);
    return open_only_anchor(path, error);
}
