/* `spur dump`: a table of records, which are read as it is written. The text is stable, so that tests and scripts can
 * compare it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/model/tallies.h"
#include "formats/otf2/reader.h"

struct dump {
    FILE *out;
    const struct trace *trace;
    const struct definitions *names;
    const bool *ranks;
    const struct span *windows;
    struct error *damage;
    uint64_t origin_ticks;
    uint32_t location, rank; /* that the cursor is of */
    struct cursor *cursor;
    struct record records[CURSOR_BATCH];
    size_t count, next;
};

static bool open_location(struct dump *dump) {
    for (; dump->location < dump->names->locations.count; dump->location++) {
        dump->rank = dump->names->locations.items[dump->location].rank;
        if (!dump->ranks || (dump->rank != NONE && dump->ranks[dump->rank]))
            return (dump->cursor = dump->trace->open_cursor(dump->trace, dump->location));
    }
    return false;
}

static bool read_record(struct scan *scan) {
    struct dump *dump = (struct dump *)scan->context;
    while (dump->cursor || open_location(dump)) {
        struct span window = dump->windows[dump->rank == NONE ? 0 : dump->rank];
        while (dump->next < dump->count) {
            const struct record *record = &dump->records[dump->next++];
            if (record->time_ticks >= window.from_ticks && record->time_ticks <= window.to_ticks) {
                scan_fill(scan, record);
                return true;
            }
        }
        dump->next = 0;
        dump->count = ferror(dump->out) ? 0 : dump->cursor->read(dump->cursor, dump->records);
        if (dump->count > 0)
            continue;
        if (dump->cursor->damage.message[0])
            *dump->damage = dump->cursor->damage;
        dump->cursor->close(dump->cursor);
        dump->cursor = NULL;
        dump->location++;
    }
    return false;
}

static struct cell exact_seconds(const struct dump *dump, uint64_t ticks) {
    enum { BILLION = 1000000000 };
    uint64_t rate = dump->names->ticks_per_second;
    struct cell cell = {CELL_DIGITS, .digits = format_whole(ticks / rate)};
    /* The point takes the place of the 1 that keeps the zeroes. */
    struct number_text decimals = format_whole(BILLION + (uint64_t)((uint128)(ticks % rate) * BILLION / rate));
    decimals.text[0] = '.';
    stpcpy(strchr(cell.digits.text, '\0'), decimals.text);
    return cell;
}

static const char *kind_of(const struct definitions *definitions, const struct record *record) {
    if ((record->kind == RECORD_ENTER || record->kind == RECORD_LEAVE) &&
        definitions->regions.items[record->region].kind == REGION_STAGE)
        return record->kind == RECORD_ENTER ? "push" : "pop";
    return record_kinds[record->kind].name;
}

static const char *name_of(const struct definitions *definitions, const struct record *record) {
    static const char *const cuts[CUT_COUNT] = {"killed", "running", "stopped", "damaged", "size limit"};
    static const char *const misuses[MISUSE_COUNT] = {"bad handle", "pop without push",     "bad flops",
                                                      "bad value",  "resume without pause", "PETSc event open"};
    static const char *const tallies[] = {"slice",    "slice end", "instances",   "squares", "range",
                                          "sends",    "recvs",     "collectives", "file",    "flushes",
                                          "unopened", "repeats",   "resumed"};
    _Static_assert(LENGTH(tallies) == TALLY_KIND_COUNT, "a tally lacks its name");
    switch (record->kind) {
    case RECORD_TALLY:
        return tallies[record->code];
    case RECORD_ENTER:
    case RECORD_LEAVE:
    case RECORD_THROTTLED:
        return definitions->regions.items[record->region].name;
    case RECORD_SETTING:
    case RECORD_COUNTER:
        return definitions->counters.items[record->counter].name;
    case RECORD_SAMPLE:
        return definitions->functions.items[definitions->contexts.items[record->context].function].name;
    case RECORD_CUT:
    case RECORD_MISUSE:
        return (record->kind == RECORD_CUT ? cuts : misuses)[record->code];
    default:
        return record->kind == RECORD_OTHER ? otf2_record_name(record->code) : NULL;
    }
}

static struct cell value_of(const struct dump *dump, const struct record *record) {
    switch (record->kind) {
    case RECORD_SETTING:
    case RECORD_COUNTER:
        return WHEN(isfinite(record->value), record->value);
    case RECORD_THROTTLED:
    case RECORD_POLLS:
    case RECORD_FOLD:
        return cell_whole(record->calls);
    case RECORD_WAITED:
        return exact_seconds(dump, record->count);
    case RECORD_FLUSH:
        return exact_seconds(dump, record->end_ticks - record->time_ticks);
    case RECORD_PROGRAM_END:
        return WHEN(record->exit_status != EXIT_STATUS_UNKNOWN, (double)record->exit_status);
    case RECORD_CUT:
        return WHEN(record->signal, (uint64_t)record->signal);
    default:
        return WHEN(record_kinds[record->kind].fields & FIELD_COUNT, (uint64_t)record->count);
    }
}

static const char *mode_of(const struct record *record) {
    static const char *const modes[RECORD_KIND_COUNT][16] = {
        [RECORD_LOCK] = {"exclusive", "shared"},
        [RECORD_ATOMIC] = {"accumulate", "increment", "test_and_set", "compare_and_swap", "swap", "fetch_and_add",
                           "fetch_and_increment", "fetch_and_accumulate"},
        [RECORD_GROUP_SYNC] = {[SYNC_PROCESSES] = "open", [SYNC_PROCESSES | SYNC_MEMORY] = "close"},
        [RECORD_ACQUIRE] = {[REGION_OPENMP] = "openmp", "pthread"},
        [RECORD_RELEASE] = {[REGION_OPENMP] = "openmp", "pthread"},
        [RECORD_BLOCKED] = {"lock", "signal", "thread", "barrier"},
        [RECORD_METADATA] = {"open", "stat", "seek", "delete", "other"},
        [RECORD_FILE_OPEN] = {"read", "write", "read_write", [FILE_SYNCHRONOUS] = "read_sync", "write_sync",
                              "read_write_sync"},
        [RECORD_IO] = {"read", "write", "flush", [IO_NON_BLOCKING] = "iread", "iwrite", [IO_COLLECTIVE] = "read_all",
                       "write_all", "flush_all", [IO_COLLECTIVE | IO_NON_BLOCKING] = "iread_all", "iwrite_all"},
    };
    if (record->kind == RECORD_THROTTLED)
        return record->code ? "recursive" : NULL;
    return record->code < LENGTH(modes[0]) ? modes[record->kind][record->code] : NULL;
}

static char *operation_of(const struct record *record) {
    unsigned code = record->code & ~COLLECTIVE_NEIGHBOURS;
    return must_format("%s%s", code == record->code ? "" : "neighbor_",
                       code < COLLECTIVE_COUNT ? collectives[code].name : "handle");
}

static char *members_of(const struct group *group) {
    char *text = must_copy("");
    for (uint32_t i = 0; i < group->size; i++)
        must_append(&text, "%s%u", i > 0 ? "," : "", group->ranks[i]);
    return text;
}

static struct cell if_any(const char *text) {
    return WHEN(text, text);
}

static void record_columns(struct scan *scan) {
    const struct dump *dump = scan->context;
    const struct record *record = scan->item;
    unsigned fields = scan_has_row(scan) ? record_kinds[record->kind].fields : 0;
    bool has_sizes = scan_has_row(scan) && !is_envelope_kind(record->kind);
    COLUMN(scan, "rank", WHOLE, (int32_t)dump->rank, .help = "-1 for a location of no rank.");
    COLUMN(scan, "thread", WHOLE,
           dump->rank == NONE ? dump->location : definitions_thread_number(dump->names, dump->location));
    COLUMN(scan, "time_s", NUMBER,
           exact_seconds(dump, record->time_ticks - earlier(record->time_ticks, dump->origin_ticks)));
    COLUMN(scan, "kind", TEXT, kind_of(dump->names, record));
    COLUMN_IF(scan, true, "name", TEXT, if_any(name_of(dump->names, record)));
    COLUMN_IF(scan, fields & FIELD_COLLECTIVE, "op", TEXT, own_text(operation_of(record)));
    COLUMN_IF(scan, (fields & FIELD_COMMUNICATOR) && record->communicator != NONE, "comm", TEXT,
              if_any(dump->names->communicators.items[record->communicator].name));
    COLUMN_IF(scan, (fields & FIELD_WINDOW) && record->resource != NONE, "window", TEXT,
              if_any(dump->names->resources[RESOURCE_WINDOW].items[record->resource].name));
    COLUMN_IF(scan, (fields & FIELD_FILE) && record->resource != NONE, "file", TEXT,
              if_any(dump->names->resources[RESOURCE_FILE].items[record->resource].name));
    COLUMN_IF(scan, true, "mode", TEXT, if_any(mode_of(record)));
    COLUMN_IF(scan, (fields & FIELD_MESSAGE) || ((fields & (FIELD_TARGET | FIELD_ENVELOPE)) && record->peer != NONE),
              "peer", WHOLE, (uint64_t)record->peer);
    COLUMN_IF(scan, (fields & FIELD_COLLECTIVE) && record->peer != ROOT_NONE, "root", WHOLE, (int32_t)record->peer,
              .help = "On an inter-communicator, -2 is MPI_ROOT and -3 is MPI_PROC_NULL.");
    COLUMN_IF(scan, (fields & FIELD_MESSAGE) || ((fields & FIELD_ENVELOPE) && record->tag != NONE), "tag", WHOLE,
              (uint64_t)record->tag);
    COLUMN_IF(scan, has_sizes && (fields & (FIELD_MESSAGE | FIELD_COLLECTIVE | FIELD_BYTES)), "bytes", WHOLE,
              record->bytes);
    COLUMN_IF(scan, has_sizes && (fields & (FIELD_RECEIVED | FIELD_COLLECTIVE)), "received", WHOLE,
              record->bytes_received);
    COLUMN_IF(scan, fields & FIELD_REQUEST, "req", WHOLE, (uint64_t)record->request);
    COLUMN_IF(scan, true, "value", NUMBER, value_of(dump, record));
    COLUMN_IF(scan, record->kind == RECORD_SETTING && record->subject != NONE, "of", TEXT,
              dump->names->regions.items[record->subject].name);
    COLUMN_IF(scan, (fields & FIELD_TEAM) && record->team != NONE, "team", WHOLE, (uint64_t)record->team);
    COLUMN_IF(scan, fields & FIELD_OBJECT, "object", WHOLE, (uint64_t)record->object,
              .help = "A lock, task, thread, barrier, condition variable or semaphore, as its process knows it.");
    COLUMN_IF(scan, (fields & FIELD_THREAD) && record->peer, "system_id", WHOLE, (uint64_t)record->peer,
              .help = "Of the thread that held the lock, or that ended most of a fold's waits.");
    COLUMN_IF(scan, (fields & FIELD_GROUP) && record->group != NONE, "partners", TEXT,
              own_text(members_of(&dump->names->groups.items[record->group])),
              .help = "The ranks that a one-sided epoch is with, between commas.");
    COLUMN_IF(scan, record->kind == RECORD_TALLY, "totals", TEXT,
              own_text(must_format("%" PRIu32 ":%" PRIu64 ",%" PRIu64 ",%" PRIu64, record->detail, record->bytes,
                                   record->bytes_received, record->count)),
              .help = "A tally's detail, and after a colon its three values as they are stored.");
}

void dump_document(struct scan *scan) {
    run_columns(scan, "spur.dump/1");
    COLUMN(scan, "records", LIST, (struct result_table){.read = read_record}, .rows = record_columns);
}

/* "0.1 0.000123456 send comm=MPI_COMM_WORLD peer=1". The columns up to the name go without their keys. */
static void write_text(FILE *out, struct result_table records) {
    enum { NAME_COLUMN = 4 };
    struct scan scan = scan_open(records, FORMAT_CSV);
    for (scan_choose(&scan, "*"); scan_next(&scan); fputc_unlocked('\n', out)) {
        for (size_t i = 0; i < scan.columns.count; i++) {
            const char *text = cell_string(&scan.cells[i]);
            if (scan.cells[i].kind == CELL_ABSENT)
                continue;
            const char *quote = i > NAME_COLUMN && text && strchr(text, ' ') ? "\"" : "";
            if (i > 0)
                fputc_unlocked(i == 1 ? '.' : ' ', out);
            if (i > NAME_COLUMN)
                fprintf(out, "%s=%s", scan.columns.items[i].key, quote);
            if (text)
                text_write(out, text);
            fputs_unlocked(text ? quote : cell_digits(&scan.cells[i]).text, out);
        }
    }
    scan_close(&scan);
}

void render_dump(FILE *out, enum output_format format, const struct trace *trace, const bool *ranks,
                 const struct span *windows, const struct result *result, struct error *damage) {
    struct dump dump = {
        out, trace, &trace->definitions, ranks, windows, damage, .origin_ticks = trace_first_ticks(trace)};
    struct result_table records = {record_columns, result, &dump, .read = read_record};
    if (format == FORMAT_JSON)
        json_write(out, dump_document, result, &dump);
    else if (format == FORMAT_CSV)
        csv_write(out, records, "*", true);
    else
        write_text(out, records);
}
