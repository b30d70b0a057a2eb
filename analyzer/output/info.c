/* `spur info`: what a trace is and holds. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/json.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/render.h"
#include "analyzer/output/text.h"
#include "analyzer/result/measures.h"
#include "formats/base/must.h"
#include "formats/base/names.h"

static const struct {
    const char *key, *text;
} formats[] = {
    [TRACE_JOURNAL] = {"journal", "a journal, not yet sealed"},
    [TRACE_COMPRESSED_OTF2] = {"otf2+zstd", "OTF2, compressed with zstd"},
    [TRACE_PLAIN_OTF2] = {"otf2", "plain OTF2"},
};

static const char *const location_kinds[] = {[LOCATION_THREAD] = "thread",
                                             [LOCATION_DEVICE] = "device",
                                             [LOCATION_OTHER] = "other",
                                             [LOCATION_SAMPLES] = "samples"};

struct facts {
    const struct trace *trace;
    const struct census *census;
    const struct result *result;
    uint64_t bytes;
    double duration_s, resolution_s;
    struct overhead overhead;
    struct names hosts;
    char started[32]; /* empty if it is not known */
};

static void gather(struct facts *facts) {
    const struct definitions *definitions = &facts->trace->definitions;
    facts->bytes = facts->trace->size_bytes(facts->trace);
    facts->duration_s = result_seconds(facts->result, facts->census->last_ticks - facts->census->first_ticks);
    facts->resolution_s =
        definitions->resolution_ps > 0 ? 1e-12 * (double)definitions->resolution_ps : result_seconds(facts->result, 1);
    facts->overhead = estimate_overhead(facts->result, facts->census, definitions->record_cost_ps);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (*definitions->ranks.items[rank].host)
            must_succeed(names_add(&facts->hosts, 0, definitions->ranks.items[rank].host) != NONE);
    time_t start = (time_t)(definitions->start_unix_ns / 1000000000);
    struct tm parts;
    if (start > 0 && gmtime_r(&start, &parts))
        (void)strftime(facts->started, sizeof facts->started, "%Y-%m-%dT%H:%M:%SZ", &parts);
}

static void write_text_line(FILE *out, const char *label, const char *text) {
    if (!text || !*text)
        return;
    fprintf(out, "%-10s", label);
    text_write(out, text);
    fputc('\n', out);
}

static void write_locations_text(FILE *out, const struct facts *facts) {
    const struct definitions *definitions = &facts->trace->definitions;
    fprintf(out, "\n%8s %-7s %14s  %s\n", "rank", "kind", "records", "name, on host");
    for (size_t i = 0; i < definitions->locations.count; i++) {
        const struct location *location = &definitions->locations.items[i];
        fprintf(out, "%8s %-7s %14" PRIu64 "  ", location->rank == NONE ? "-" : format_exactly(location->rank).text,
                location_kinds[location->kind], facts->census->by_location[i]);
        text_write(out, location->name);
        if (location->rank != NONE && *definitions->ranks.items[location->rank].program) {
            fputs(" of ", out);
            text_write(out, basename(definitions->ranks.items[location->rank].program));
        }
        if (location->rank != NONE && *definitions->ranks.items[location->rank].host) {
            fputs(", on ", out);
            text_write(out, definitions->ranks.items[location->rank].host);
        }
        fputc('\n', out);
    }
}

static void write_overhead_text(FILE *out, const struct facts *facts) {
    const struct overhead *overhead = &facts->overhead;
    if (!isnan(overhead->percent))
        text_paragraph_of(
            out, "Overhead  ", "about %.*f%% of the threads' time: %s, at %s a record and with the flushes%s",
            overhead->percent < 1 ? 2 : 1, overhead->percent, format_number(overhead->total_s, STYLE_DURATION).text,
            format_number(overhead->record_s, STYLE_DURATION).text,
            facts->result->has_samples ? ". What sampling cost is not in that" : "");
    if (overhead->flush_s > 0)
        fprintf(out, "Flushes   held up the threads for %s in all, and for at most %s at a time\n",
                format_number(overhead->flush_s, STYLE_DURATION).text,
                format_number(overhead->longest_flush_s, STYLE_DURATION).text);
}

static void write_text(FILE *out, const struct facts *facts) {
    enum { NAMED_HOSTS = 4 };
    const struct definitions *definitions = &facts->trace->definitions;
    const struct census *census = facts->census;
    write_text_line(out, "Trace", facts->trace->path);
    fprintf(out, "Format    %s: %s", formats[facts->trace->format].text,
            format_number((double)facts->bytes, STYLE_BYTES).text);
    if (census->records > 0)
        fprintf(out, ", %.2f bytes per record", (double)facts->bytes / (double)census->records);
    fputc('\n', out);
    write_text_line(out, "Creator", definitions->creator);
    write_text_line(out, "Started", facts->started);
    write_run_lines(out, facts->result);
    for (size_t i = 0; i < facts->hosts.list.count && i < NAMED_HOSTS; i++) {
        fputs(i ? ", " : "Hosts     ", out);
        text_write(out, facts->hosts.list.items[i].bytes);
    }
    if (facts->hosts.list.count > NAMED_HOSTS)
        fprintf(out, " and %zu more", facts->hosts.list.count - NAMED_HOSTS);
    fputs(facts->hosts.list.count ? "\n" : "", out);
    fprintf(out, "Clock     %" PRIu64 " ticks per second", definitions->ticks_per_second);
    if (definitions->resolution_ps > 0)
        fprintf(out, "; times are rounded down to %s", format_number(facts->resolution_s, STYLE_DURATION).text);
    fputc('\n', out);
    char *outcomes = outcomes_text(&facts->result->outcomes, false);
    if (outcomes)
        text_paragraph_of(out, "Ended     ", "%s", outcomes);
    free(outcomes);
    write_share_lines(out, facts->result);
    write_overhead_text(out, facts);
    fprintf(out, "Records   %" PRIu64 " on %zu location%s\n", census->records, definitions->locations.count,
            plural(definitions->locations.count));
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (census->by_kind[kind] > 0)
            fprintf(out, "          %-17s %14" PRIu64 "\n", record_kinds[kind].name, census->by_kind[kind]);
    if (facts->result->per_rank)
        write_locations_text(out, facts);
}

static void write_outcomes_json(struct json *json, const struct outcomes *outcomes) {
    json_open(json, "ended", '[');
    for (size_t i = 0; i < outcomes->list.count; i++) {
        const struct shared_outcome *shared = &outcomes->list.items[i];
        json_open(json, NULL, '{');
        json_string(json, "how", outcome_key(shared->outcome.kind));
        if (shared->outcome.has_number)
            json_number(json, shared->outcome.kind == OUTCOME_SIGNAL ? "signal" : "status",
                        (double)shared->outcome.number);
        json_open(json, "ranks", '[');
        for (size_t k = 0; k < shared->list.ranks.count; k++)
            json_whole(json, NULL, shared->list.ranks.items[k]);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_json(FILE *out, const struct facts *facts) {
    const struct definitions *definitions = &facts->trace->definitions;
    struct json json = {.out = out};
    json_begin_document(&json, "spur.info/1", facts->result);
    json_string(&json, "format", formats[facts->trace->format].key);
    json_string(&json, "creator", definitions->creator);
    json_string(&json, "started", *facts->started ? facts->started : NULL);
    json_whole(&json, "locations", definitions->locations.count);
    json_whole(&json, "records", facts->census->records);
    json_number(&json, "duration_s", facts->duration_s);
    json_whole(&json, "bytes", facts->bytes);
    json_whole(&json, "ticks_per_s", definitions->ticks_per_second);
    json_statistic(&json, "flush_s", facts->result, facts->result->flush_ticks, UNIT_TICKS);
    json_number(&json, "longest_flush_s", facts->overhead.longest_flush_s);
    json_number(&json, "resolution_s", facts->resolution_s);
    json_number(&json, "record_cost_s", facts->overhead.record_s);
    json_number(&json, "overhead_s", facts->overhead.total_s);
    json_number(&json, "overhead_percent", facts->overhead.percent);
    json_matching(&json, facts->result);
    write_outcomes_json(&json, &facts->result->outcomes);
    json_open(&json, "hosts", '[');
    for (size_t i = 0; i < facts->hosts.list.count; i++)
        json_string(&json, NULL, facts->hosts.list.items[i].bytes);
    json_close(&json, ']');
    json_open(&json, "records_by_kind", '{');
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
        json_whole(&json, record_kinds[kind].name, facts->census->by_kind[kind]);
    json_close(&json, '}');
    if (facts->result->per_rank) {
        json_open(&json, "location_list", '[');
        for (size_t i = 0; i < definitions->locations.count; i++) {
            const struct location *location = &definitions->locations.items[i];
            json_open(&json, NULL, '{');
            json_string(&json, "name", location->name);
            json_string(&json, "kind", location_kinds[location->kind]);
            json_number(&json, "rank", location->rank == NONE ? (double)NAN : location->rank);
            json_string(&json, "host", location->rank == NONE ? NULL : definitions->ranks.items[location->rank].host);
            json_string(&json, "program",
                        location->rank == NONE ? NULL : definitions->ranks.items[location->rank].program);
            json_whole(&json, "records", facts->census->by_location[i]);
            json_close(&json, '}');
        }
        json_close(&json, ']');
    }
    json_end_document(&json);
}

static void write_csv(FILE *out, const struct facts *facts) {
    const struct definitions *definitions = &facts->trace->definitions;
    struct csv csv = {.out = out};
    fputs("format,complete,ranks,locations,records,duration_s,bytes,started,creator,command\n", out);
    csv_verbatim(&csv, formats[facts->trace->format].key);
    csv_verbatim(&csv, findings_leave_complete(&facts->result->findings) ? "true" : "false");
    double numbers[] = {facts->result->rank_count, (double)definitions->locations.count, (double)facts->census->records,
                        facts->duration_s, (double)facts->bytes};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        csv_number(&csv, numbers[i]);
    csv_verbatim(&csv, facts->started);
    csv_text(&csv, definitions->creator ? definitions->creator : "");
    csv_text(&csv, definitions->command ? definitions->command : "");
    csv_end_line(&csv);
}

void render_info(FILE *out, enum output_format format, const struct trace *trace, const struct census *census,
                 const struct result *result) {
    struct facts facts = {.trace = trace, .census = census, .result = result};
    gather(&facts);
    (format == FORMAT_JSON ? write_json : format == FORMAT_CSV ? write_csv : write_text)(out, &facts);
    names_free(&facts.hosts);
}
