/* `spur check`, in all three forms. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/json.h"
#include "analyzer/output/render.h"
#include "analyzer/output/text.h"
#include "formats/base/must.h"

/* What is not known is NAN. */
struct position {
    char *file;
    double rank, thread, time_s;
};

static struct position place_of(const struct trace *trace, const struct result *result, const struct problem *problem) {
    if (problem->flaw)
        return (struct position){must_copy(problem->flaw->file),
                                 problem->flaw->rank == NONE ? NAN : (double)problem->flaw->rank, NAN, NAN};
    bool has_rank = trace->definitions.locations.items[problem->location].rank != NONE;
    const struct thread_name *name = &result->thread_names[problem->location];
    return (struct position){
        trace->location_file(trace, problem->location), has_rank ? (double)name->rank : NAN,
        has_rank ? (double)name->thread : NAN,
        problem->ticks == UNKNOWN_TICKS
            ? NAN
            : result_seconds(result, problem->ticks - earlier(problem->ticks, result->first_ticks))};
}

static void write_text(FILE *out, const struct trace *trace, const struct result *result,
                       const struct problems *problems) {
    for (size_t i = 0; i < problems->list.count; i++) {
        const struct problem *problem = &problems->list.items[i];
        struct position place = place_of(trace, result, problem);
        text_write(out, place.file);
        if (!isnan(place.rank))
            fprintf(out, ": rank %.0f", place.rank);
        if (!isnan(place.thread))
            fprintf(out, ", thread %.0f", place.thread);
        if (!isnan(place.time_s))
            fprintf(out, ", at %.9f s", place.time_s);
        fprintf(out, ": %s%s%s: ", tone(TONE_WARNING), finding_code(problem->kind), tone(TONE_NONE));
        text_write(out, problem->detail);
        fputc('\n', out);
        free(place.file);
    }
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
        fputs("A running or killed thread's last records have no checksum, so a change in them can go unnoticed.\n",
              out);
}

static void write_json(FILE *out, const struct trace *trace, const struct result *result,
                       const struct problems *problems) {
    struct json json = {.out = out};
    json_begin_document(&json, "spur.check/1", result);
    json_whole(&json, "problem_count", problems_count(problems));
    json_open(&json, "problems", '[');
    for (size_t i = 0; i < problems->list.count; i++) {
        const struct problem *problem = &problems->list.items[i];
        struct position place = place_of(trace, result, problem);
        json_open(&json, NULL, '{');
        json_string(&json, "code", finding_code(problem->kind));
        json_string(&json, "file", place.file);
        json_number(&json, "rank", place.rank);
        json_number(&json, "thread", place.thread);
        json_number(&json, "time_s", place.time_s);
        json_string(&json, "message", problem->detail);
        json_close(&json, '}');
        free(place.file);
    }
    json_close(&json, ']');
    json_open(&json, "unlisted", '{');
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (problems->unlisted[kind] > 0)
            json_whole(&json, finding_code(kind), problems->unlisted[kind]);
    json_close(&json, '}');
    json_end_document(&json);
}

static void write_csv(FILE *out, const struct trace *trace, const struct result *result,
                      const struct problems *problems) {
    struct csv csv = {.out = out};
    fputs("code,count,file,rank,thread,time_s,message\n", out);
    for (size_t i = 0; i < problems->list.count; i++) {
        const struct problem *problem = &problems->list.items[i];
        struct position place = place_of(trace, result, problem);
        csv_text(&csv, finding_code(problem->kind));
        csv_number(&csv, 1);
        csv_text(&csv, place.file);
        csv_number(&csv, place.rank);
        csv_number(&csv, place.thread);
        csv_number(&csv, place.time_s);
        csv_text(&csv, problem->detail);
        csv_end_line(&csv);
        free(place.file);
    }
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (problems->unlisted[kind] > 0)
            fprintf(out, "%s,%" PRIu64 ",,,,,not listed\n", finding_code(kind), problems->unlisted[kind]);
}

void render_check(FILE *out, enum output_format format, const struct trace *trace, const struct result *result,
                  const struct problems *problems) {
    (format == FORMAT_TEXT ? write_text : format == FORMAT_JSON ? write_json : write_csv)(out, trace, result, problems);
}
