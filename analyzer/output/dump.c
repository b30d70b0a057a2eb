/* `spur dump`: a line per record. The text is stable, so that tests and scripts can compare it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/json.h"
#include "analyzer/output/render.h"
#include "analyzer/output/text.h"
#include "formats/otf2/reader.h"

/* X(name, key, is text) */
#define DETAILS(X)                                                                                                     \
    X(NAME, "name", true)                                                                                              \
    X(OPERATION, "op", true)                                                                                           \
    X(COMMUNICATOR, "comm", true)                                                                                      \
    X(WINDOW, "window", true)                                                                                          \
    X(FILE, "file", true)                                                                                              \
    X(MODE, "mode", true)                                                                                              \
    X(PEER, "peer", false)                                                                                             \
    X(ROOT, "root", false)                                                                                             \
    X(TAG, "tag", false)                                                                                               \
    X(BYTES, "bytes", false)                                                                                           \
    X(RECEIVED, "received", false)                                                                                     \
    X(REQUEST, "req", false)                                                                                           \
    X(VALUE, "value", false)                                                                                           \
    X(SUBJECT, "of", true)

enum detail {
#define X(name, key, is_text) DETAIL_##name,
    DETAILS(X)
#undef X
        DETAIL_COUNT
};

static const struct {
    const char *key;
    bool is_text;
} detail_kinds[DETAIL_COUNT] = {
#define X(name, key, is_text) {key, is_text},
    DETAILS(X)
#undef X
};

struct line {
    const char *kind;
    uint32_t rank, thread;
    struct number_text time;
    const char *details[DETAIL_COUNT]; /* NULL for those that the record does not have */
    struct number_text numbers[DETAIL_COUNT];
};

struct dump {
    const struct definitions *definitions;
    enum output_format format;
    struct json json;
    uint64_t origin_ticks;
    const struct span *windows;
};

static void set_whole(struct line *line, enum detail detail, uint64_t value) {
    (void)snprintf(line->numbers[detail].text, sizeof line->numbers[detail].text, "%" PRIu64, value);
    line->details[detail] = line->numbers[detail].text;
}

static void set_real(struct line *line, enum detail detail, double value) {
    line->numbers[detail] = format_exactly(value);
    line->details[detail] = isfinite(value) ? line->numbers[detail].text : NULL;
}

static struct number_text seconds_text(const struct dump *dump, uint64_t ticks) {
    struct number_text text;
    uint64_t rate = dump->definitions->ticks_per_second;
    (void)snprintf(text.text, sizeof text.text, "%" PRIu64 ".%09" PRIu64, ticks / rate,
                   (uint64_t)((uint128)(ticks % rate) * 1000000000 / rate));
    return text;
}

static const char *mode_of(const struct record *record) {
    static const char *const modes[RECORD_KIND_COUNT][16] = {
        [RECORD_LOCK] = {"exclusive", "shared"},
        [RECORD_ATOMIC] = {"accumulate", "increment", "test_and_set", "compare_and_swap", "swap", "fetch_and_add",
                           "fetch_and_increment", "fetch_and_accumulate"},
        [RECORD_FILE_OPEN] = {"read", "write", "read_write"},
        [RECORD_IO] = {"read", "write", "flush", [IO_NON_BLOCKING] = "iread", "iwrite", [IO_COLLECTIVE] = "read_all",
                       "write_all", "flush_all", [IO_COLLECTIVE | IO_NON_BLOCKING] = "iread_all", "iwrite_all"},
    };
    return record->code < LENGTH(modes[0]) ? modes[record->kind][record->code] : NULL;
}

static const char *collective_of(const struct record *record, struct line *line) {
    unsigned code = record->code & ~COLLECTIVE_NEIGHBOURS;
    struct number_text *text = &line->numbers[DETAIL_OPERATION];
    (void)snprintf(text->text, sizeof text->text, "%s%s", code == record->code ? "" : "neighbor_",
                   code < COLLECTIVE_COUNT ? collectives[code].name : "handle");
    return text->text;
}

static void describe_traffic(const struct dump *dump, const struct record *record, struct line *line) {
    unsigned fields = record_kinds[record->kind].fields;
    if ((fields & FIELD_COMMUNICATOR) && record->communicator != NONE)
        line->details[DETAIL_COMMUNICATOR] = dump->definitions->communicators.items[record->communicator].name;
    if ((fields & FIELD_WINDOW) && record->resource != NONE)
        line->details[DETAIL_WINDOW] = dump->definitions->resources[RESOURCE_WINDOW].items[record->resource].name;
    if ((fields & FIELD_FILE) && record->resource != NONE)
        line->details[DETAIL_FILE] = dump->definitions->resources[RESOURCE_FILE].items[record->resource].name;
    if (fields & FIELD_MODE)
        line->details[DETAIL_MODE] = mode_of(record);
    if ((fields & FIELD_MESSAGE) || ((fields & (FIELD_TARGET | FIELD_ENVELOPE)) && record->peer != NONE))
        set_whole(line, DETAIL_PEER, record->peer);
    if ((fields & FIELD_MESSAGE) || ((fields & FIELD_ENVELOPE) && record->tag != NONE))
        set_whole(line, DETAIL_TAG, record->tag);
    bool has_sizes = !is_envelope_kind(record->kind);
    if (has_sizes && (fields & (FIELD_RECEIVED | FIELD_COLLECTIVE)))
        set_whole(line, DETAIL_RECEIVED, record->bytes_received);
    if (has_sizes && (fields & (FIELD_MESSAGE | FIELD_COLLECTIVE | FIELD_BYTES)))
        set_whole(line, DETAIL_BYTES, record->bytes);
    if (fields & FIELD_COLLECTIVE) {
        line->details[DETAIL_OPERATION] = collective_of(record, line);
        /* -2 is MPI_ROOT, and -3 is MPI_PROC_NULL, on an inter-communicator. */
        if (record->peer != ROOT_NONE)
            set_real(line, DETAIL_ROOT, (int32_t)record->peer);
    }
    if (fields & FIELD_REQUEST)
        set_whole(line, DETAIL_REQUEST, record->request);
    if (fields & FIELD_COUNT)
        set_whole(line, DETAIL_VALUE, record->count);
}

static void describe(const struct dump *dump, const struct record *record, struct line *line) {
    static const char *const cuts[CUT_COUNT] = {"killed", "running", "stopped", "damaged", "size limit"};
    static const char *const misuses[MISUSE_COUNT] = {"bad handle", "pop without push",     "bad flops",
                                                      "bad value",  "resume without pause", "PETSc event open"};
    line->kind = record_kinds[record->kind].name;
    line->time =
        seconds_text(dump, record->time_ticks > dump->origin_ticks ? record->time_ticks - dump->origin_ticks : 0);
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_LEAVE:
        line->details[DETAIL_NAME] = dump->definitions->regions.items[record->region].name;
        if (dump->definitions->regions.items[record->region].kind == REGION_STAGE)
            line->kind = record->kind == RECORD_ENTER ? "push" : "pop";
        break;
    case RECORD_SETTING:
        if (record->subject != NONE)
            line->details[DETAIL_SUBJECT] = dump->definitions->regions.items[record->subject].name;
        __attribute__((fallthrough));
    case RECORD_COUNTER:
        line->details[DETAIL_NAME] = dump->definitions->counters.items[record->counter].name;
        set_real(line, DETAIL_VALUE, record->value);
        break;
    case RECORD_THROTTLED:
        line->details[DETAIL_NAME] = dump->definitions->regions.items[record->region].name;
        line->details[DETAIL_MODE] = record->code ? "recursive" : NULL;
        __attribute__((fallthrough));
    case RECORD_POLLS:
        set_whole(line, DETAIL_VALUE, record->calls);
        break;
    case RECORD_SAMPLE:
        line->details[DETAIL_NAME] =
            dump->definitions->functions.items[dump->definitions->contexts.items[record->context].function].name;
        break;
    case RECORD_FLUSH:
        line->numbers[DETAIL_VALUE] = seconds_text(dump, record->end_ticks - record->time_ticks);
        line->details[DETAIL_VALUE] = line->numbers[DETAIL_VALUE].text;
        break;
    case RECORD_PROGRAM_END:
        if (record->exit_status != EXIT_STATUS_UNKNOWN)
            set_real(line, DETAIL_VALUE, (double)record->exit_status);
        break;
    case RECORD_CUT:
    case RECORD_MISUSE:
        line->details[DETAIL_NAME] = (record->kind == RECORD_CUT ? cuts : misuses)[record->code];
        if (record->kind == RECORD_CUT && record->signal)
            set_whole(line, DETAIL_VALUE, record->signal);
        break;
    case RECORD_OTHER:
        line->details[DETAIL_NAME] = otf2_record_name(record->code);
        break;
    default:
        describe_traffic(dump, record, line);
    }
}

static void write_text(FILE *out, const struct line *line) {
    fprintf(out, "%" PRId32 ".%" PRIu32 " %s %s", (int32_t)line->rank, line->thread, line->time.text, line->kind);
    for (int detail = 0; detail < DETAIL_COUNT; detail++) {
        if (!line->details[detail])
            continue;
        if (detail == DETAIL_NAME)
            fputc(' ', out);
        else
            fprintf(out, " %s=", detail_kinds[detail].key);
        bool quoted = detail != DETAIL_NAME && strchr(line->details[detail], ' ');
        fputs(quoted ? "\"" : "", out);
        text_write(out, line->details[detail]);
        fputs(quoted ? "\"" : "", out);
    }
    fputc('\n', out);
}

static void write_csv(FILE *out, const struct line *line) {
    fprintf(out, "%" PRId32 ",%" PRIu32 ",%s,%s", (int32_t)line->rank, line->thread, line->time.text, line->kind);
    struct csv csv = {out, true};
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        (detail_kinds[detail].is_text ? csv_text : csv_verbatim)(&csv,
                                                                 line->details[detail] ? line->details[detail] : "");
    csv_end_line(&csv);
}

static void write_json(struct json *json, const struct line *line) {
    json_open(json, NULL, '{');
    json_number(json, "rank", (int32_t)line->rank);
    json_whole(json, "thread", line->thread);
    fprintf(json->out, ", \"time_s\": %s", line->time.text);
    json_string(json, "kind", line->kind);
    for (int detail = 0; detail < DETAIL_COUNT; detail++) {
        if (line->details[detail] && detail_kinds[detail].is_text)
            json_string(json, detail_kinds[detail].key, line->details[detail]);
        else if (line->details[detail])
            fprintf(json->out, ", \"%s\": %s", detail_kinds[detail].key, line->details[detail]);
    }
    json_close(json, '}');
}

static void write_location(struct dump *dump, const struct trace *trace, uint32_t index, struct error *damage) {
    uint32_t rank = dump->definitions->locations.items[index].rank;
    uint32_t thread = rank == NONE ? index : index - dump->definitions->ranks.items[rank].first_location;
    struct span window = dump->windows[rank == NONE ? 0 : rank];
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = trace->open_cursor(trace, index);
    for (size_t count; !ferror(dump->json.out) && (count = cursor->read(cursor, records)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (records[i].time_ticks < window.from_ticks || records[i].time_ticks > window.to_ticks)
                continue;
            struct line line = {.rank = rank, .thread = thread};
            describe(dump, &records[i], &line);
            if (dump->format == FORMAT_JSON)
                write_json(&dump->json, &line);
            else
                (dump->format == FORMAT_CSV ? write_csv : write_text)(dump->json.out, &line);
        }
    }
    if (cursor->damage.message[0])
        *damage = cursor->damage;
    cursor->close(cursor);
}

void render_dump(FILE *out, enum output_format format, const struct trace *trace, const bool *ranks,
                 const struct span *windows, const struct result *result, struct error *damage) {
    const struct definitions *definitions = &trace->definitions;
    struct dump dump = {definitions, format, {.out = out}, trace_first_ticks(trace), windows};
    if (format == FORMAT_JSON) {
        json_begin_document(&dump.json, "spur.dump/1", result);
        json_open(&dump.json, "records", '[');
    } else if (format == FORMAT_CSV) {
        fputs("rank,thread,time_s,kind", out);
        for (int detail = 0; detail < DETAIL_COUNT; detail++)
            fprintf(out, ",%s", detail_kinds[detail].key);
        fputc('\n', out);
    }
    for (uint32_t i = 0; i < definitions->locations.count; i++)
        if (!ranks || (definitions->locations.items[i].rank != NONE && ranks[definitions->locations.items[i].rank]))
            write_location(&dump, trace, i, damage);
    if (format == FORMAT_JSON) {
        json_close(&dump.json, ']');
        json_end_document(&dump.json);
    }
}
