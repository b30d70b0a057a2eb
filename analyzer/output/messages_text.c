/* The message matrix, the sizes, and how well messages matched. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/overview.h"
#include "analyzer/output/table.h"
#include "analyzer/output/waits_text.h"
#include "analyzer/result/measures.h"
#include "formats/base/must.h"

/* The flows are in the order of their senders and receivers. */
static void write_matrix(FILE *out, const struct result *result, bool of_bytes) {
    const struct sent_messages *sent = &result->explanation->messages;
    struct text_table table = {.column_count = result_peer_count(result) + 1};
    table_add(&table, of_bytes ? "Bytes from \\ to" : "Messages from \\ to");
    for (uint32_t to = 0; to < result_peer_count(result); to++)
        table_add_number(&table, to, STYLE_COUNT);
    table_add(&table, "");
    size_t next = 0;
    for (uint32_t place = 0; place < result->rank_count; place++) {
        table_add_number(&table, result->rank_numbers[place], STYLE_COUNT);
        for (uint32_t to = 0; to < result_peer_count(result); to++) {
            const struct flow *flow = next < sent->flows.count ? &sent->flows.items[next] : NULL;
            if (!flow || flow->from != result->rank_numbers[place] || flow->to != to) {
                table_add(&table, ".");
                continue;
            }
            table_add_number(&table, (double)(of_bytes ? flow->volume.bytes : flow->volume.messages),
                             of_bytes ? STYLE_BYTES : STYLE_COUNT);
            next++;
        }
        table_add(&table, "");
    }
    fputc('\n', out);
    table_write(out, &table, true);
}

static void add_volume(struct text_table *table, const struct sent_messages *sent, struct volume volume) {
    table_add_number(table, (double)volume.messages, STYLE_COUNT);
    table_add_number(table, percent_of((double)volume.messages, (double)sent->total.messages), STYLE_PERCENT);
    table_add_number(table, (double)volume.bytes, STYLE_BYTES);
    table_add_share(table, percent_of((double)volume.bytes, (double)sent->total.bytes), TONE_COMM);
}

static void add_line(struct text_table *table, const struct sent_messages *sent, struct volume volume, char *name) {
    add_volume(table, sent, volume);
    table_add(table, name);
    free(name);
}

static void write_flows(FILE *out, const struct sent_messages *sent) {
    struct text_table table = {.column_count = 4};
    table_add_headings(&table, "messages|%|bytes|%|From rank to rank");
    for (const struct flow *flow = sent->flows.items; flow < sent->flows.items + sent->flows.count; flow++)
        add_line(&table, sent, flow->volume, must_format("%" PRIu32 " to %" PRIu32, flow->from, flow->to));
    if (sent->hidden_count > 0)
        add_line(&table, sent, sent->hidden, must_format(OTHER_NAME " (%zu more)", sent->hidden_count));
    fputc('\n', out);
    table_write(out, &table, true);
}

static void write_sizes(FILE *out, const struct sent_messages *sent) {
    struct text_table table = {.column_count = 4};
    table_add_headings(&table, "messages|%|bytes|%|Size");
    for (unsigned k = 0; k < SIZE_CLASS_COUNT; k++)
        if (sent->sizes[k].messages > 0)
            add_line(&table, sent, sent->sizes[k],
                     k < 2 ? must_copy(k ? "1 byte" : "empty")
                           : must_format("%s to under %s",
                                         format_number((double)size_class_min_bytes(k), STYLE_BYTES).text,
                                         format_number((double)size_class_max_bytes(k) + 1, STYLE_BYTES).text));
    fputc('\n', out);
    table_write(out, &table, true);
}

static void write_matching(FILE *out, const struct result *result) {
    static const enum finding_kind kinds[] = {FINDING_UNMATCHED_MESSAGES, FINDING_UNMATCHED_COLLECTIVES,
                                              FINDING_CLOCK_VIOLATIONS, FINDING_WALL_CLOCK_ONLY};
    const struct matching *matching = &result->matching;
    fprintf(out, "%s%" PRIu64 " matched, %" PRIu64 " unmatched, %" PRIu64 " clock violation%s.\n",
            result_is_selection(result) ? "In the whole trace: " : "", matching->matched,
            matching->unmatched_sends + matching->unmatched_recvs, matching->clock_violations,
            plural(matching->clock_violations));
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (result->findings.of[kinds[i]].count == 0)
            continue;
        char *text = result_warning(result, kinds[i]);
        text_paragraph(out, "", text);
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

void write_messages(FILE *out, const struct result *result) {
    const struct sent_messages *sent = &result->explanation->messages;
    write_collectives(out, result);
    write_title(out, "Point-to-point messages", "");
    write_matching(out, result);
    if (sent->total.messages == 0)
        return;
    if (sent->is_cut || result_peer_count(result) > READABLE_MATRIX_RANKS) {
        write_flows(out, sent);
    } else {
        write_matrix(out, result, false);
        write_matrix(out, result, true);
    }
    write_sizes(out, sent);
}
