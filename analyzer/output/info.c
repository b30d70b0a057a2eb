/* `spur info`: what a trace is and holds. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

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
    double resolution_s;
    struct overhead overhead;
    struct names hosts;
    struct number_text started;
};

struct names hosts_of(const struct definitions *definitions) {
    struct names hosts = {0};
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (*definitions->ranks.items[rank].host)
            must_succeed(names_add(&hosts, 0, definitions->ranks.items[rank].host) != NONE);
    return hosts;
}

struct number_text start_text(const struct definitions *definitions, bool is_iso) {
    struct number_text started = {""};
    time_t start = (time_t)(definitions->start_unix_ns / 1000000000);
    struct tm parts;
    if (start > 0 && gmtime_r(&start, &parts))
        (void)strftime(started.text, sizeof started.text, is_iso ? "%FT%TZ" : "%F %T UTC", &parts);
    return started;
}

static void outcome_columns(struct scan *scan) {
    const struct shared_outcome *shared = scan->item;
    COLUMN(scan, "how", TEXT, outcome_key(shared->outcome.kind));
    COLUMN_IF(scan, shared->outcome.has_number && shared->outcome.kind == OUTCOME_SIGNAL, "signal", WHOLE,
              (double)shared->outcome.number);
    COLUMN_IF(scan, shared->outcome.has_number && shared->outcome.kind != OUTCOME_SIGNAL, "status", WHOLE,
              (double)shared->outcome.number);
    COLUMN(scan, "ranks", LIST, ROWS_OF(shared->list.ranks), .rows = bare_whole);
}

static void host_columns(struct scan *scan) {
    COLUMN(scan, NULL, TEXT, ((const struct name *)scan->item)->bytes);
}

static void location_columns(struct scan *scan) {
    const struct facts *facts = scan->context;
    const struct location *location = scan->item;
    const struct rank *rank =
        scan_has_row(scan) && location->rank != NONE ? &facts->trace->definitions.ranks.items[location->rank] : NULL;
    COLUMN(scan, "name", TEXT, location->name);
    COLUMN(scan, "kind", TEXT, location_kinds[location->kind]);
    COLUMN(scan, "rank", WHOLE, location->rank, .is_nullable = true);
    COLUMN(scan, "host", TEXT, rank ? rank->host : NULL, .is_nullable = true);
    COLUMN(scan, "program", TEXT, rank ? rank->program : NULL, .is_nullable = true);
    COLUMN(scan, "records", WHOLE, facts->census->by_location[scan->index]);
}

void info_document(struct scan *scan) {
    const struct facts *facts = scan->context;
    const struct result *result = scan->result;
    run_columns(scan, "spur.info/1");
    COLUMN(scan, "complete", TEXT, findings_leave_complete(&result->findings) ? "true" : "false", .only = IN_CSV);
    COLUMN(scan, "format", TEXT, formats[facts->trace->format].key);
    COLUMN(scan, "creator", TEXT, facts->trace->definitions.creator, .is_nullable = true);
    COLUMN(scan, "started", TEXT, *facts->started.text ? facts->started.text : NULL, .is_nullable = true);
    COLUMN(scan, "locations", WHOLE, facts->trace->definitions.locations.count);
    COLUMN(scan, "records", WHOLE, facts->census->records);
    COLUMN(scan, "duration_s", NUMBER, result_seconds(result, facts->census->last_ticks - facts->census->first_ticks));
    COLUMN(scan, "bytes", WHOLE, facts->bytes, .help = "Of the trace's files.");
    COLUMN(scan, "ticks_per_s", WHOLE, facts->trace->definitions.ticks_per_second);
    STATISTIC(scan, true, result->flush_ticks, UNIT_TICKS, .key = "flush_s",
              .help = "What threads lost to the recorder's flushes.");
    COLUMN(scan, "longest_flush_s", NUMBER, facts->overhead.longest_flush_s);
    COLUMN(scan, "resolution_s", NUMBER, facts->resolution_s);
    COLUMN(scan, "record_cost_s", NUMBER, facts->overhead.record_s);
    COLUMN(scan, "overhead_s", NUMBER, facts->overhead.total_s, .help = "An estimate, over all threads.");
    COLUMN(scan, "overhead_percent", NUMBER, facts->overhead.percent);
    matching_group(scan);
    COLUMN(scan, "ended", LIST, ROWS_OF(result->outcomes.list), .rows = outcome_columns);
    COLUMN(scan, "hosts", LIST, ROWS_OF(facts->hosts.list), .rows = host_columns);
    if (GROUP(scan, true, .key = "records_by_kind")) {
        for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
            COLUMN_IF(scan, true, record_kinds[kind].name, WHOLE, facts->census->by_kind[kind]);
        group_end(scan);
    }
    COLUMN_IF(scan, result->per_rank, "location_list", LIST, ROWS_OF(facts->trace->definitions.locations),
              .rows = location_columns);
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
    write_text_line(out, "Started", facts->started.text);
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

void render_info(FILE *out, enum output_format format, const struct trace *trace, const struct census *census,
                 const struct result *result) {
    const struct definitions *definitions = &trace->definitions;
    double resolution_s =
        definitions->resolution_ps > 0 ? 1e-12 * (double)definitions->resolution_ps : result_seconds(result, 1);
    struct facts facts = {trace,
                          census,
                          result,
                          trace->size_bytes(trace),
                          resolution_s,
                          .overhead = estimate_overhead(result, census, definitions->record_cost_ps),
                          .hosts = hosts_of(definitions),
                          .started = start_text(definitions, true)};
    if (format == FORMAT_JSON)
        json_write(out, info_document, result, &facts);
    else if (format == FORMAT_CSV)
        csv_write(out, table_with(info_document, result, &facts, ROWS(1)),
                  "format complete ranks locations..bytes started creator command", true);
    else
        write_text(out, &facts);
    names_free(&facts.hosts);
}
