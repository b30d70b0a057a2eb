/* `spur check`: a table of problems. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

struct listing {
    const struct trace *trace;
    const struct problems *problems;
};

/* What is not known is NONE, or NAN. */
struct position {
    struct thread_name name;
    double time_s;
};

static struct position position_of(const struct trace *trace, const struct result *result,
                                   const struct problem *problem) {
    if (!problem || problem->flaw)
        return (struct position){{problem ? problem->flaw->rank : NONE, NONE}, NAN};
    bool has_rank = trace->definitions.locations.items[problem->location].rank != NONE;
    return (struct position){
        has_rank ? result->thread_names[problem->location] : (struct thread_name){NONE, NONE},
        problem->ticks == UNKNOWN_TICKS
            ? NAN
            : result_seconds(result, problem->ticks - earlier(problem->ticks, result->first_ticks))};
}

static char *file_of(const struct trace *trace, const struct problem *problem) {
    return problem->flaw ? must_copy(problem->flaw->file) : trace->location_file(trace, problem->location);
}

/* CSV goes on with a row for each kind of which some are not listed. Those rows have no items. */
static void problem_columns(struct scan *scan) {
    const struct listing *self = scan->context;
    const struct problem *problem = scan->item;
    if (SKIP_IF(scan, !problem && self->problems->unlisted[scan->index] == 0))
        return;
    struct position position = position_of(problem ? self->trace : NULL, scan->result, problem);
    COLUMN(scan, "code", TEXT, finding_code(problem ? problem->kind : scan->index));
    COLUMN(scan, "count", WHOLE, problem ? 1 : self->problems->unlisted[scan->index], .only = IN_CSV);
    COLUMN(scan, "file", TEXT, own_text(problem ? file_of(self->trace, problem) : NULL), .is_nullable = true);
    COLUMN(scan, "rank", WHOLE, position.name.rank, .is_nullable = true);
    COLUMN(scan, "thread", WHOLE, position.name.thread, .is_nullable = true);
    COLUMN(scan, "time_s", NUMBER, position.time_s);
    COLUMN(scan, "message", TEXT, problem ? problem->detail : "not listed", .is_nullable = true);
}

void check_document(struct scan *scan) {
    const struct listing *self = scan->context;
    run_columns(scan, "spur.check/1");
    COLUMN(scan, "problem_count", WHOLE, problems_count(self->problems), .help = "Listed or not.");
    COLUMN(scan, "problems", LIST, ROWS_OF(self->problems->list), .rows = problem_columns);
    if (GROUP(scan, true, .key = "unlisted")) {
        for (int kind = 0; kind < FINDING_COUNT; kind++)
            COLUMN_IF(scan, self->problems->unlisted[kind] > 0, finding_code(kind), WHOLE,
                      self->problems->unlisted[kind], .unit = "");
        group_end(scan);
    }
}

static void write_problem(FILE *out, const struct trace *trace, const struct result *result,
                          const struct problem *problem) {
    struct position position = position_of(trace, result, problem);
    char *file = file_of(trace, problem);
    text_write(out, file);
    free(file);
    if (position.name.rank != NONE)
        fprintf(out, ": rank %" PRIu32, position.name.rank);
    if (position.name.thread != NONE)
        fprintf(out, ", thread %" PRIu32, position.name.thread);
    if (!isnan(position.time_s))
        fprintf(out, ", at %.9f s", position.time_s);
    fprintf(out, ": %s%s%s: ", tone(TONE_WARNING), finding_code(problem->kind), tone(TONE_NONE));
    text_write(out, problem->detail);
    fputc('\n', out);
}

static void write_text(FILE *out, const struct trace *trace, const struct result *result,
                       const struct problems *problems) {
    for (size_t i = 0; i < problems->list.count; i++)
        write_problem(out, trace, result, &problems->list.items[i]);
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (problems->unlisted[kind] > 0)
            fprintf(out, "%s: %" PRIu64 " not listed\n", finding_code(kind), problems->unlisted[kind]);
    uint64_t count = problems_count(problems);
    text_write(out, trace->path);
    if (count > 0)
        fprintf(out, " has %" PRIu64 " problem%s.\n", count, plural(count));
    else
        fputs(" is whole and consistent.\n", out);
    if (trace->format == TRACE_PLAIN_OTF2)
        fputs("Plain event files have no checksums, so a changed time or size can go unnoticed.\n", out);
    else if (trace->format == TRACE_JOURNAL)
        fputs("A running or killed thread's last second has no checksum, so a change in it can go unnoticed.\n", out);
}

void render_check(FILE *out, enum output_format format, const struct trace *trace, const struct result *result,
                  const struct problems *problems) {
    struct listing self = {trace, problems};
    if (format == FORMAT_TEXT) {
        write_text(out, trace, result, problems);
    } else if (format == FORMAT_JSON) {
        json_write(out, check_document, result, &self);
    } else {
        csv_write(out, table_with(problem_columns, result, &self, ROWS_OF(problems->list)), "*", true);
        csv_write(out, table_with(problem_columns, result, &self, ROWS(FINDING_COUNT)), "*", false);
    }
}
