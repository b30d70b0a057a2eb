/* Tells the kinds of trace apart, and finds the one that a folder holds. */
#include "formats/trace/open.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/otf2/reader.h"
#include "formats/trace/other_files.h"

/* The caller frees it. */
static char *path_in(const char *folder, const char *name) {
    return must_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

/* A folder of that name may be somebody's diary. */
static bool has_journal(const char *folder) {
    struct journal_files files = {0};
    struct error ignored;
    bool found = exists_in(folder, RUN_FILE) || (journal_list_files(folder, &files, &ignored) && files.list.count > 0);
    free(files.list.items);
    return found;
}

/* Adds the anchors in the folder, or the folder itself for a journal. What cannot be listed has none. */
static void list_traces(const char *folder, struct listing *found) {
    struct listing listing = {0};
    struct error ignored;
    if (exists_in(folder, ANCHOR_FILE))
        *MUST_ADD(&found->names) = path_in(folder, ANCHOR_FILE);
    else if (has_journal(folder))
        *MUST_ADD(&found->names) = must_copy(folder);
    else if (folder_list(folder, &listing, &ignored))
        for (size_t i = 0; i < listing.names.count; i++)
            /* macOS leaves a ._NAME beside each file. */
            if (ends_with(listing.names.items[i], ".otf2") && strncmp(listing.names.items[i], "._", 2) != 0)
                *MUST_ADD(&found->names) = path_in(folder, listing.names.items[i]);
    listing_free(&listing);
}

static void explain_absence(const char *folder, const struct listing *entries, struct error *error) {
    if (exists_in(folder, ARCHIVE_NAME ".def")) {
        error_set(error, "%s lacks its anchor, " ANCHOR_FILE ". Copy that too, or run the export that wrote it again",
                  folder);
        return;
    }
    bool is_known = false;
    for (size_t i = 0; i < entries->names.count && !is_known; i++) {
        char *path = path_in(folder, entries->names.items[i]);
        is_known = describe_other_file(path, error);
        free(path);
    }
    if (is_known)
        error_prefix(error, "%s holds neither an archive nor a journal", folder);
    else
        error_set(error, "%s holds neither an archive nor a journal%s. " WHAT_TO_GIVE, folder,
                  entries->names.count ? "" : ": it is empty");
}

/* Sealing writes the anchor and then removes the journal, so one that was opened meanwhile may lack anything. */
static struct trace *open_journal(const char *folder, struct error *error) {
    struct trace *trace = (struct trace *)journal_open(folder, error);
    if (!exists_in(folder, ANCHOR_FILE))
        return trace;
    if (trace)
        trace->close(trace);
    char *anchor = path_in(folder, ANCHOR_FILE);
    trace = otf2_open(anchor, error);
    free(anchor);
    return trace;
}

/* Its own trace, or else the only one in the folders directly under it. */
static struct trace *open_folder(const char *folder, struct error *error) {
    struct listing found = {0};
    struct listing entries = {0};
    list_traces(folder, &found);
    bool good = found.names.count > 0 || folder_list(folder, &entries, error);
    for (size_t i = 0; i < entries.names.count; i++) {
        char *path = path_in(folder, entries.names.items[i]);
        list_traces(path, &found);
        free(path);
    }
    struct trace *trace = NULL;
    if (found.names.count > 1)
        error_set(error, "%s holds several traces, such as %s and %s. Name the one to read", folder,
                  found.names.items[0], found.names.items[1]);
    else if (found.names.count == 1 &&
             (exists_in(found.names.items[0], JOURNAL_FOLDER) || exists_in(found.names.items[0], ANCHOR_FILE)))
        trace = open_journal(found.names.items[0], error);
    else if (found.names.count == 1)
        trace = otf2_open(found.names.items[0], error);
    else if (good)
        explain_absence(folder, &entries, error);
    /* A copy that was interrupted can leave the start of an archive beside its journal. */
    struct error ignored;
    if (!trace && exists_in(folder, ANCHOR_FILE) && exists_in(folder, RUN_FILE))
        trace = (struct trace *)journal_open(folder, &ignored);
    listing_free(&found);
    listing_free(&entries);
    return trace;
}

/* A link that the user names is no part of the trace. */
static struct trace *open_anchor(const char *path, struct error *error) {
    char *real = path_is_link(path) ? realpath(path, NULL) : NULL;
    struct trace *trace = otf2_open(real && ends_with(real, ".otf2") ? real : path, error);
    free(real);
    return trace;
}

struct trace *trace_open(const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set_system(error, "cannot read %s", path);
        error_advise(error, WHAT_TO_GIVE);
        return NULL;
    }
    if (S_ISDIR(status.st_mode))
        return open_folder(path, error);
    if (ends_with(path, ".otf2"))
        return open_anchor(path, error);
    if (!describe_other_file(path, error))
        error_set(error, "%s is not a trace. " WHAT_TO_GIVE, path);
    return NULL;
}

bool trace_is_profile(const char *folder) {
    if (!exists_in(folder, ANCHOR_FILE))
        return journal_is_profile(folder);
    struct error ignored;
    struct trace *trace = trace_open(folder, &ignored);
    bool is_profile = trace && definitions_are_of_profile(&trace->definitions);
    if (trace)
        trace->close(trace);
    return is_profile;
}
