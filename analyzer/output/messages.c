/* The part of `spur waits` that is about messages: how they matched, who sent to whom, and their sizes. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

static const struct sent_messages *sent_of(const struct scan *scan) {
    return &scan->result->explanation->messages;
}

static void volume_columns(struct scan *scan, struct volume volume) {
    COLUMN(scan, "messages", WHOLE, volume.messages, "messages", STYLE_COUNT);
    COLUMN(scan, "messages_percent", NUMBER, percent_of((double)volume.messages, (double)sent_of(scan)->total.messages),
           "%", STYLE_PERCENT, .only = IN_TEXT);
    COLUMN(scan, "bytes", WHOLE, volume.bytes, "bytes", STYLE_BYTES);
    COLUMN(scan, "bytes_percent", NUMBER, percent_of((double)volume.bytes, (double)sent_of(scan)->total.bytes), "%",
           STYLE_PERCENT, .only = IN_TEXT, .bar = BAR_COMM);
}

/* The sum of the flows that were cut follows the others. */
static struct result_table flow_rows(const struct sent_messages *sent) {
    return ROWS(sent->flows.count + (sent->hidden_count > 0));
}

static void flow_columns(struct scan *scan) {
    bool is_other = scan_has_row(scan) && scan->index == sent_of(scan)->flows.count;
    struct flow flow = {.from = NONE, .to = NONE};
    if (scan_has_row(scan))
        flow = is_other ? (struct flow){NONE, NONE, sent_of(scan)->hidden} : sent_of(scan)->flows.items[scan->index];
    COLUMN(scan, "name", TEXT, is_other ? OTHER_NAME : "", .only = IN_CSV);
    COLUMN(scan, "from", WHOLE, flow.from, .name = "rank", .is_nullable = true);
    COLUMN(scan, "to", WHOLE, flow.to, .name = "peer", .is_nullable = true);
    COLUMN_IF(scan, is_other, "hidden", WHOLE, sent_of(scan)->hidden_count, .only = IN_JSON);
    volume_columns(scan, flow.volume);
    COLUMN(scan, "label", TEXT,
           own_text(is_other ? must_format(OTHER_NAME " (%zu more)", sent_of(scan)->hidden_count)
                             : must_format("%" PRIu32 " to %" PRIu32, flow.from, flow.to)),
           "From rank to rank", .only = IN_TEXT, .is_label = true);
}

static char *size_label(unsigned k) {
    return k < 2 ? must_copy(k ? "1 byte" : "empty")
                 : must_format("%s to under %s", format_number((double)size_class_min_bytes(k), STYLE_BYTES).text,
                               format_number((double)size_class_max_bytes(k) + 1, STYLE_BYTES).text);
}

/* Where tiny rows are hidden. */
static bool is_rare(const struct scan *scan, const struct volume *volume) {
    enum { PARTS = 20 };
    const struct volume *total = &sent_of(scan)->total;
    return scan->result->explanation->tiny_ticks > 0 && volume->messages < total->messages / PARTS &&
           volume->bytes <= total->bytes / PARTS;
}

static void size_columns(struct scan *scan) {
    const struct volume *volume = scan->item;
    if (SKIP_IF(scan, volume->messages == 0 || is_rare(scan, volume)))
        return;
    COLUMN(scan, "min_bytes", WHOLE, size_class_min_bytes(scan->index), .name = "name");
    COLUMN(scan, "max_bytes", WHOLE, size_class_max_bytes(scan->index), .only = IN_JSON);
    volume_columns(scan, scan_has_row(scan) ? *volume : (struct volume){0});
    COLUMN(scan, "label", TEXT, own_text(size_label(scan->index)), "Size", .only = IN_TEXT, .is_label = true);
}

static struct cell matrix_cell(const struct sent_messages *sent, uint32_t from, uint32_t to, bool of_bytes) {
    for (const struct flow *flow = sent->flows.items; flow < sent->flows.items + sent->flows.count; flow++)
        if (flow->from == from && flow->to == to)
            return cell_whole(of_bytes ? flow->volume.bytes : flow->volume.messages);
    return cell_text(".");
}

/* The flows among a few ranks as text: a row for each sender, and a column for each receiver. */
static void matrix_columns(struct scan *scan) {
    bool of_bytes = *(const bool *)scan->context;
    const uint32_t *from = scan->item;
    COLUMN(scan, "from", WHOLE, *from, of_bytes ? "Bytes from \\ to" : "Messages from \\ to", STYLE_COUNT);
    for (uint32_t to = 0; to < result_peer_count(scan->result); to++)
        COLUMN(scan, "to", WHOLE, matrix_cell(sent_of(scan), *from, to, of_bytes), format_exactly(to).text,
               of_bytes ? STYLE_BYTES : STYLE_COUNT);
}

void message_columns(struct scan *scan) {
    const struct result *result = scan->result;
    const struct explanation *explanation = result->explanation;
    matching_group(scan);
    COLUMN(scan, "largest_violation_s", NUMBER, result_seconds(result, result->matching.largest_violation_ticks));
    COLUMN(scan, "unmatched_collectives", WHOLE, result->matching.unmatched_collectives);
    STATISTIC(scan, true, explanation->collective_bytes, UNIT_NUMBER, .key = "collective_bytes");
    COLUMN(scan, "matrix", LIST, flow_rows(&explanation->messages), .rows = flow_columns);
    COLUMN(scan, "sizes", LIST, ROWS_AT(explanation->messages.sizes, SIZE_CLASS_COUNT), .rows = size_columns);
}

static void traffic_columns(struct scan *scan) {
    matching_columns(scan);
    COLUMN(scan, "collective_bytes", NUMBER,
           statistic_value(scan->result, scan->result->explanation->collective_bytes, UNIT_NUMBER, OVER_RANKS_SUM));
}

void write_messages_csv(FILE *out, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    csv_write_long(out, "messages", table_with(traffic_columns, result, NULL, ROWS(1)));
    csv_write_long(out, "matrix", table_with(flow_columns, result, NULL, flow_rows(&explanation->messages)));
    csv_write_long(out, "sizes",
                   table_with(size_columns, result, NULL, ROWS_AT(explanation->messages.sizes, SIZE_CLASS_COUNT)));
}

static void write_matching(FILE *out, const struct result *result) {
    static const enum finding_kind kinds[] = {FINDING_UNMATCHED_MESSAGES,    FINDING_AMBIGUOUS_MESSAGES,
                                              FINDING_UNMATCHED_COLLECTIVES, FINDING_CLOCK_VIOLATIONS,
                                              FINDING_WALL_CLOCK_ONLY,       FINDING_CLOCKS_REPAIRED};
    const struct matching *matching = &result->matching;
    fprintf(out, "%s%" PRIu64 " matched, %" PRIu64 " unmatched%s, %" PRIu64 " clock violation%s.\n",
            result_is_selection(result) ? "In the whole trace: " : "", matching->matched,
            matching->unmatched_sends + matching->unmatched_recvs, result_unmatched_scope(result),
            matching->clock_violations, plural(matching->clock_violations));
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (result->findings.of[kinds[i]].count == 0)
            continue;
        char *text = result_warning(result, kinds[i]);
        text_paragraph_freeing(out, "", text_harmless(text));
        free(text);
    }
}

static void write_collectives(FILE *out, const struct result *result) {
    const struct statistic *bytes = &result->explanation->collective_bytes;
    if (bytes->sum.whole == 0)
        return;
    write_title(out, "Collective operations", "");
    text_paragraph_of(out, "",
                      "%s sent, and most by rank %" PRIu32 ": %s. A block counts once for each rank that it reaches.",
                      format_number((double)bytes->sum.whole, STYLE_BYTES).text, result->rank_numbers[bytes->max_rank],
                      format_number((double)bytes->max.whole, STYLE_BYTES).text);
}

static void write_message_table(FILE *out, struct result_table table) {
    fputc('\n', out);
    text_write_table(out, table, "*", TEXT_WIDE);
}

void write_messages(FILE *out, const struct result *result) {
    const struct sent_messages *sent = &result->explanation->messages;
    struct result_table senders = ROWS_AT(result->rank_numbers, result->rank_count);
    write_collectives(out, result);
    const struct matching *matching = &result->matching;
    if (brevity_get().hides_zeroes &&
        matching->matched + matching->unmatched_sends + matching->unmatched_recvs + matching->unmatched_collectives ==
            0 &&
        !clocks_are_corrected(&result->clocks))
        return;
    write_title(out, "Point-to-point messages", "");
    write_matching(out, result);
    if (sent->total.messages == 0)
        return;
    if (sent->is_cut || result_peer_count(result) > READABLE_MATRIX_RANKS) {
        write_message_table(out, table_with(flow_columns, result, NULL, flow_rows(sent)));
    } else {
        write_message_table(out, table_with(matrix_columns, result, &(bool){false}, senders));
        write_message_table(out, table_with(matrix_columns, result, &(bool){true}, senders));
    }
    write_message_table(out, table_with(size_columns, result, NULL, ROWS_AT(sent->sizes, SIZE_CLASS_COUNT)));
}
