/* The Trace Event Format, in JSON. Perfetto sorts events by time, and keeps the file's order where times are equal. A
 * flow holds on to the slice that is open at its time, so the flows come last. Thread ids are global there, and a
 * process has that of its main thread. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/export/export.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/model/version.h"

/* Readers turn microseconds back into nanoseconds by cutting off a double, which can lose one. */
enum { INSIDE_SLICE_NS = 2 };

enum { SHOWN_CALLERS = 8 };

struct open_slice {
    uint32_t region, callers;
    uint64_t calls, bytes_sent, bytes_received, collective_bytes;
    const char *file; /* of a call on one; else NULL */
    uint64_t file_bytes;
};

struct tracks {
    FILE *out;
    const struct definitions *definitions;
    uint64_t origin_ticks;
    char **quoted_regions;
    struct code code;
    char **quoted_callers; /* by frame, once it is needed */
    uint32_t location;     /* whose events are being written */
    VECTOR(struct open_slice) open;
    uint64_t next_calls;
    double *totals; /* by counter */
};

static uint64_t ns_of(const struct tracks *self, uint64_t ticks) {
    return (uint64_t)((uint128)(ticks - earlier(ticks, self->origin_ticks)) * 1000000000 /
                      self->definitions->ticks_per_second);
}

static void begin_event(const struct tracks *self, char phase, uint64_t ns) {
    const struct definitions *definitions = self->definitions;
    uint32_t main = definitions->ranks.items[definitions->locations.items[self->location].rank].first_location;
    fprintf(self->out, ",\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":%" PRIu64 ".%03u", phase,
            main + 1, self->location + 1, ns / 1000, (unsigned)(ns % 1000));
}

/* The caller frees it. */
static char *quoted(const char *text) {
    struct text_buffer string;
    json_harmless(&(struct json){.out = text_begin(&string)}, NULL, text);
    return text_end(&string);
}

static void write_name(const struct tracks *self, const char *kind, const char *text) {
    char *name = quoted(text);
    begin_event(self, 'M', 0);
    fprintf(self->out, ",\"name\":\"%s\",\"args\":{\"name\":%s}}", kind, name);
    free(name);
}

static void begin_slice(struct tracks *self, struct open_slice slice, uint64_t ticks) {
    *MUST_ADD(&self->open) = slice;
    begin_event(self, 'B', ns_of(self, ticks));
    fprintf(self->out, ",\"name\":%s,\"cat\":\"%s\"", self->quoted_regions[slice.region],
            region_kind_name(self->definitions->regions.items[slice.region].kind));
    uint32_t frame = code_of_callers(&self->code, slice.callers);
    if (frame != NONE && !self->quoted_callers[frame]) {
        char *text = code_path_text(&self->code, frame, SHOWN_CALLERS);
        self->quoted_callers[frame] = quoted(text);
        free(text);
    }
    if (frame != NONE)
        fprintf(self->out, ",\"args\":{\"called from\":%s}", self->quoted_callers[frame]);
    fputc('}', self->out);
}

static void write_volume(struct tracks *self, const struct open_slice *slice) {
    fprintf(self->out, ",\"args\":{\"bytes sent\":%" PRIu64 ",\"bytes received\":%" PRIu64, slice->bytes_sent,
            slice->bytes_received);
    if (slice->collective_bytes)
        fprintf(self->out, ",\"collective bytes\":%" PRIu64, slice->collective_bytes);
    fputc('}', self->out);
}

static void write_file(struct tracks *self, const struct open_slice *slice) {
    char *name = quoted(slice->file);
    fprintf(self->out, ",\"args\":{\"file\":%s,\"bytes\":%" PRIu64, name, slice->file_bytes);
    if (slice->calls > 1)
        fprintf(self->out, ",\"folded calls\":%" PRIu64, slice->calls);
    fputc('}', self->out);
    free(name);
}

static void end_slice(struct tracks *self, uint64_t ticks) {
    const struct open_slice *slice = &self->open.items[--self->open.count];
    begin_event(self, 'E', ns_of(self, ticks));
    fprintf(self->out, ",\"name\":%s", self->quoted_regions[slice->region]);
    if (slice->file)
        write_file(self, slice);
    else if (slice->calls > 1)
        fprintf(self->out, ",\"args\":{\"folded calls\":%" PRIu64 "}", slice->calls);
    else if (slice->bytes_sent || slice->bytes_received || slice->collective_bytes)
        write_volume(self, slice);
    fputc('}', self->out);
}

/* Slices must nest, so those that outlast this one are ended with it and begun again. */
static void leave(struct tracks *self, uint32_t region, uint64_t ticks) {
    size_t count = self->open.count;
    size_t depth = count;
    while (depth > 0 && self->open.items[depth - 1].region != region)
        depth--;
    if (depth == 0)
        return;
    while (self->open.count >= depth)
        end_slice(self, ticks);
    for (; depth < count; depth++)
        begin_slice(self, (struct open_slice){.region = self->open.items[depth].region}, ticks);
}

/* A counter belongs to the process, with a series for each thread. */
static void write_counter(struct tracks *self, const struct record *record) {
    const struct definitions *definitions = self->definitions;
    const struct counter *counter = &definitions->counters.items[record->counter];
    if (!isfinite(record->value))
        return;
    double *total = &self->totals[record->counter];
    *total = record->value + (counter->mode == COUNTER_INCREASE ? *total : 0);
    char *text = must_format("%s (%s%s)", counter->name, *counter->unit ? counter->unit : "no unit",
                             counter->mode == COUNTER_LEVEL ? "" : ", so far");
    char *name = quoted(text);
    begin_event(self, 'C', ns_of(self, record->time_ticks));
    fprintf(self->out, ",\"name\":%s,\"args\":{\"thread %" PRIu32 "\":%s}}", name,
            definitions_thread_number(definitions, self->location), format_exactly(isfinite(*total) ? *total : 0).text);
    free(name);
    free(text);
}

static void take(struct tracks *self, const struct record *record) {
    bool is_send = record->kind == RECORD_SEND || record->kind == RECORD_ISEND;
    if (record->kind == RECORD_ENTER) {
        begin_slice(self, (struct open_slice){.region = record->region, record->callers, .calls = self->next_calls},
                    record->time_ticks);
        self->next_calls = 0;
    } else if (record->kind == RECORD_LEAVE) {
        leave(self, record->region, record->time_ticks);
    } else if (record->kind == RECORD_POLLS || record->kind == RECORD_FOLD) {
        self->next_calls = record->calls;
    } else if (record->kind == RECORD_COUNTER || (record->kind == RECORD_SETTING && record->subject == NONE)) {
        write_counter(self, record);
    } else if ((record_kinds[record->kind].fields & FIELD_MESSAGE) && self->open.count > 0) {
        struct open_slice *slice = &self->open.items[self->open.count - 1];
        *(is_send ? &slice->bytes_sent : &slice->bytes_received) += record->bytes;
    } else if ((record_kinds[record->kind].fields & FIELD_FILE) && record->resource != NONE && self->open.count > 0) {
        struct open_slice *slice = &self->open.items[self->open.count - 1];
        /* An excerpt begins by opening MPI's files again, in whatever event it is in. */
        if (self->definitions->regions.items[slice->region].kind != REGION_EVENT &&
            self->definitions->regions.items[slice->region].kind != REGION_STAGE)
            slice->file = self->definitions->resources[RESOURCE_FILE].items[record->resource].name;
        slice->file_bytes += record->kind == RECORD_IO_DONE && record->bytes != UINT64_MAX ? record->bytes : 0;
    } else if (record->kind >= RECORD_PUT && record->kind <= RECORD_ATOMIC && self->open.count > 0) {
        struct open_slice *slice = &self->open.items[self->open.count - 1];
        *(record->kind == RECORD_GET ? &slice->bytes_received : &slice->bytes_sent) += record->bytes;
        slice->bytes_received += record->kind == RECORD_ATOMIC ? record->bytes_received : 0;
    } else if ((record->kind == RECORD_COLLECTIVE_DONE || record->kind == RECORD_ICOLLECTIVE_DONE) &&
               self->open.count > 0) {
        self->open.items[self->open.count - 1].collective_bytes += collective_bytes_of(record);
    }
}

static void write_location(struct tracks *self, const struct trace *trace) {
    const struct location *location = &self->definitions->locations.items[self->location];
    const struct rank *process = &self->definitions->ranks.items[location->rank];
    if (self->location == process->first_location)
        write_name(self, "process_name", process->name);
    write_name(self, "thread_name", location->name);
    self->totals = must_allocate(self->definitions->counters.count, sizeof *self->totals);
    struct record records[CURSOR_BATCH];
    uint64_t last_ticks = 0;
    struct cursor *cursor = trace->open_cursor(trace, self->location);
    for (size_t count; !ferror(self->out) && (count = cursor->read(cursor, records)) > 0;) {
        for (size_t i = 0; i < count; i++)
            take(self, &records[i]);
        last_ticks = records[count - 1].time_ticks;
    }
    cursor->close(cursor);
    while (self->open.count > 0)
        end_slice(self, last_ticks);
    free(self->totals);
}

static void write_flows(struct tracks *self, struct stream *arrows) {
    struct reader reader = {.slice = stream_finish(arrows)};
    uint64_t id = 0;
    for (const struct arrow *arrow; (arrow = READ_NEXT(&reader, struct arrow));) {
        uint64_t sent_ns = ns_of(self, arrow->sent_ticks);
        uint64_t received_ns = ns_of(self, arrow->received_ticks);
        /* Where clocks disagree, a message may seem to arrive first. That cannot be drawn. */
        if (received_ns < sent_ns + INSIDE_SLICE_NS)
            continue;
        self->location = arrow->from;
        begin_event(self, 's', sent_ns);
        fprintf(self->out, ",\"name\":\"message\",\"cat\":\"mpi\",\"id\":%" PRIu64 "}", ++id);
        self->location = arrow->to;
        begin_event(self, 'f', received_ns - INSIDE_SLICE_NS);
        fprintf(self->out, ",\"name\":\"message\",\"cat\":\"mpi\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
    }
    reader_close(&reader);
}

static void write_start(FILE *out, const struct result *result) {
    struct json json = {.out = out};
    char *selected = selection_text(result);
    json_open(&json, NULL, '{');
    json_string(&json, "displayTimeUnit", "ns");
    json_open(&json, "otherData", '{');
    json_string(&json, "exporter", "spur " SPUR_VERSION);
    json_harmless(&json, "command", result->command ? result->command : "");
    json_string(&json, "selected", selected);
    json_close(&json, '}');
    /* Every later event starts with a comma. */
    fputs(",\n\"traceEvents\": [\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"ts\":0,\"name\":\"process_sort_index\","
          "\"args\":{\"sort_index\":0}}",
          out);
    free(selected);
}

void export_perfetto(FILE *out, const struct result *result, const struct excerpt *excerpt) {
    const struct definitions *definitions = &excerpt->trace.definitions;
    struct tracks self = {out, definitions, result->first_ticks,
                          .quoted_regions = must_allocate(definitions->regions.count, sizeof(char *))};
    for (size_t i = 0; i < definitions->regions.count; i++)
        self.quoted_regions[i] = quoted(definitions->regions.items[i].name);
    code_init(&self.code, definitions);
    self.quoted_callers = must_allocate(self.code.frames.count, sizeof(char *));
    write_start(out, result);
    progress_begin("writing", definitions->locations.count);
    for (; self.location < definitions->locations.count; self.location++) {
        if (definitions->locations.items[self.location].kind != LOCATION_SAMPLES)
            write_location(&self, &excerpt->trace);
        progress_add(1, 0);
    }
    write_flows(&self, excerpt->arrows);
    progress_end();
    fputs("\n]}\n", out);
    for (size_t i = 0; i < definitions->regions.count; i++)
        free(self.quoted_regions[i]);
    for (size_t i = 0; i < self.code.frames.count; i++)
        free(self.quoted_callers[i]);
    free(self.quoted_callers);
    code_free(&self.code);
    free(self.quoted_regions);
    free(self.open.items);
}
