/* A whole trace is copied, so that records which spur does not know survive. A part has to be written anew. */
#include "tools/cli/export_archive.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/output/text.h"
#include "analyzer/passes/census.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/trace/remove.h"
#include "formats/trace/rewrite.h"

bool selects_a_part(const struct reading *reading) {
    const struct selection *selection = &reading->options.selection;
    return selection->ranks || selection->stage || selection->from_s > 0 || selection->to_s > 0 ||
           selection->first_step || selection->snapshot;
}

static bool is_same_file(const char *left, const char *right) {
    struct stat a;
    struct stat b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Whether it is, or would be, in the folder that has the trace's events. */
static bool lies_in_source(const struct trace *trace, const char *folder) {
    char *file = trace->location_file(trace, 0);
    char *events =
        trace->format == TRACE_JOURNAL ? must_format("%s/" JOURNAL_FOLDER, trace->path) : must_copy(dirname(file));
    char *copy = must_copy(folder);
    bool found = false;
    for (char *at = copy; !(found = is_same_file(at, events)) && strchr(at + 1, '/');)
        at = dirname(at);
    free(copy);
    free(events);
    free(file);
    return found;
}

static bool may_use_folder(const struct trace *trace, const char *folder, bool force, struct error *error) {
    char *anchor = must_format("%s/" ANCHOR_FILE, folder);
    char *events = must_format("%s/" ARCHIVE_NAME, folder);
    bool is_source =
        is_same_file(trace->path, anchor) || is_same_file(trace->path, folder) || lies_in_source(trace, events);
    free(anchor);
    free(events);
    if (is_source || exists_in(folder, RUN_FILE))
        return FAIL(error, "%s holds %s. Export to another folder", folder,
                    is_source ? "this very trace" : "a journal");
    if (!names_are_not_the_users(folder, true, error)) {
        error_advise(error, "Export to another folder");
        return false;
    }
    /* An export that was killed leaves one of these, and no anchor. */
    if ((exists_in(folder, SEALING_FOLDER) || exists_in(folder, ANCHOR_DRAFT)) && !exists_in(folder, ANCHOR_FILE))
        return true;
    return force ||
           (!exists_in(folder, ANCHOR_FILE) && !exists_in(folder, ARCHIVE_NAME ".def") &&
            !exists_in(folder, ARCHIVE_NAME "/0.def")) ||
           FAIL(error, "%s already holds a trace. Choose another folder, or add --force to replace it", folder);
}

void note_what_is_left_out(const struct excerpt *excerpt) {
    if (excerpt->crossing_messages + excerpt->crossing_collectives > 0)
        say("note: %" PRIu64 " message%s and %" PRIu64
            " collective%s lie only partly in the selected time, and are left "
            "out. Their calls stay",
            excerpt->crossing_messages, plural(excerpt->crossing_messages), excerpt->crossing_collectives,
            plural(excerpt->crossing_collectives));
    if (excerpt->foreign_records > 0)
        say("warning: %" PRIu64 " records are of kinds that spur cannot cut, and are left out. An export of the whole "
            "trace keeps them",
            excerpt->foreign_records);
}

static bool export_part(struct reading *reading, const char *folder, const struct seal_options *options,
                        struct error *error) {
    struct excerpt *excerpt = excerpt_open(reading->trace, &reading->options, false, &reading->result, error);
    if (!excerpt)
        return false;
    bool good = rewrite_trace(&excerpt->trace, folder, options, error);
    if (good)
        note_what_is_left_out(excerpt);
    const struct result *result = &reading->result;
    if (good && result->rank_count + result->helpers.count < result->trace_rank_count)
        say("note: the part has no messages with the other ranks, and no waits for them. Viewers show its ranks' old "
            "numbers, but spur counts them from 0");
    excerpt->trace.close(&excerpt->trace);
    return good;
}

enum condition condition_of(const struct reading *reading) {
    struct census census;
    take_census(reading->trace, reading->options.jobs, &census);
    free(census.by_location);
    return census.damages > 0 || reading->trace->definitions.flaws.count > 0 ? CONDITION_DAMAGED
           : census.by_kind[RECORD_CUT] > 0                                  ? CONDITION_CUT
                                                                             : CONDITION_WHOLE;
}

/* A journal's archive is written anew in any case. */
static bool export_whole(struct reading *reading, const char *folder, const struct seal_options *options,
                         struct error *error) {
    enum condition condition = condition_of(reading);
    if (condition == CONDITION_DAMAGED && reading->trace->format != TRACE_JOURNAL)
        return export_part(reading, folder, options, error);
    if (!copy_trace(reading->trace, folder, options, error))
        return false;
    /* Only for its warnings. The copy is good even if the trace passes a limit of the analysis. */
    struct error ignored;
    if (condition != CONDITION_WHOLE)
        analyze_reading(reading, &ignored);
    return true;
}

bool export_archive(struct reading *reading, const char *folder, bool plain, struct error *error) {
    const struct trace *trace = reading->trace;
    struct seal_options options = {.plain = plain, .jobs = reading->options.jobs};
    if (!may_use_folder(trace, folder, option_value(reading->invocation, &force_option), error))
        return false;
    return selects_a_part(reading) ? export_part(reading, folder, &options, error)
                                   : export_whole(reading, folder, &options, error);
}
