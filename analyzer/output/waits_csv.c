/* `spur waits` as CSV. Its parts have different columns, so each number has a line: what it is of, its key, and its
 * value. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/render.h"
#include "analyzer/output/text.h"
#include "analyzer/result/measures.h"
#include "formats/base/must.h"

struct subject {
    const char *section, *name, *detail;
    uint32_t rank, peer;
};

static void write_line(FILE *out, struct subject subject, const char *key, double value) {
    struct csv csv = {.out = out};
    csv_verbatim(&csv, subject.section);
    csv_text(&csv, subject.name);
    csv_text(&csv, subject.detail);
    csv_number(&csv, subject.rank == NONE ? NAN : (double)subject.rank);
    csv_number(&csv, subject.peer == NONE ? NAN : (double)subject.peer);
    csv_verbatim(&csv, key);
    csv_number(&csv, value);
    csv_end_line(&csv);
}

/* Each rank's value, or else their sum. */
static void write_times(FILE *out, const struct result *result, struct subject subject, const struct statistic *ticks) {
    if (!result->per_rank)
        write_line(out, subject, "time_s", statistic_value(result, *ticks, UNIT_TICKS, OVER_RANKS_SUM));
    for (uint32_t place = 0; result->per_rank && place < result->rank_count; place++) {
        subject.rank = result->rank_numbers[place];
        write_line(out, subject, "time_s", statistic_of_rank(result, *ticks, UNIT_TICKS, place));
    }
}

static char *name_of(const struct explanation *explanation, uint32_t path) {
    return path == NONE ? must_copy(OTHER_NAME) : path_text(&explanation->paths, path, NONE);
}

static void write_entries(FILE *out, const struct result *result, const char *section, const struct entries *entries) {
    const struct explanation *explanation = result->explanation;
    for (const struct entry_of_time *entry = entries->list.items; entry < entries->list.items + entries->list.count;
         entry++) {
        char *name = name_of(explanation, entry->path);
        bool is_cause = entries == &explanation->causes;
        struct subject subject = {section, name, entry->pattern == NONE ? "" : patterns[entry->pattern].name,
                                  is_cause ? entry->rank : NONE, NONE};
        if (entry->pattern != NONE)
            write_times(out, result, subject, &entry->over_ranks);
        else
            write_line(out, subject, is_cause ? "cost_s" : "time_s", result_real_seconds(result, entry->ticks));
        if (entries == &explanation->critical_path)
            write_line(out, subject, "imbalance_s", result_real_seconds(result, entry->imbalance_ticks));
        free(name);
    }
}

static void write_efficiency(FILE *out, const struct result *result, const struct efficiency *efficiency) {
    struct subject subject = {efficiency->stage ? "stage_efficiency" : "efficiency",
                              efficiency->stage ? efficiency->stage : "", "", NONE, NONE};
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        write_line(out, subject, factors[factor].key, efficiency_factor(efficiency, factor));
    write_line(out, subject, "time_s", result_real_seconds(result, efficiency->elapsed_ticks));
    write_line(out, subject, "instant_network_s", result_real_seconds(result, efficiency->instant_ticks));
}

static void write_volume(FILE *out, struct subject subject, struct volume volume) {
    write_line(out, subject, "messages", (double)volume.messages);
    write_line(out, subject, "bytes", (double)volume.bytes);
}

static void write_messages(FILE *out, const struct result *result) {
    const struct sent_messages *sent = &result->explanation->messages;
    struct subject all = {"messages", "", "", NONE, NONE};
    write_line(out, all, "matched", (double)result->matching.matched);
    write_line(out, all, "unmatched_sends", (double)result->matching.unmatched_sends);
    write_line(out, all, "unmatched_recvs", (double)result->matching.unmatched_recvs);
    write_line(out, all, "clock_violations", (double)result->matching.clock_violations);
    write_line(out, all, "collective_bytes",
               statistic_value(result, result->explanation->collective_bytes, UNIT_NUMBER, OVER_RANKS_SUM));
    for (const struct flow *flow = sent->flows.items; flow < sent->flows.items + sent->flows.count; flow++)
        write_volume(out, (struct subject){"matrix", "", "", flow->from, flow->to}, flow->volume);
    if (sent->hidden_count > 0)
        write_volume(out, (struct subject){"matrix", OTHER_NAME, "", NONE, NONE}, sent->hidden);
    for (unsigned k = 0; k < SIZE_CLASS_COUNT; k++)
        if (sent->sizes[k].messages > 0)
            write_volume(
                out, (struct subject){"sizes", format_exactly((double)size_class_min_bytes(k)).text, "", NONE, NONE},
                sent->sizes[k]);
}

static void write_endings(FILE *out, const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct last_state *place = endings->list.items; place < endings->list.items + endings->list.count;
         place++) {
        char *name = name_of(result->explanation, place->path);
        for (size_t i = 0; i < place->list.ranks.count; i++)
            write_line(
                out,
                (struct subject){"endings", name, thread_state_key(place->state), place->list.ranks.items[i], NONE},
                "blocked", place->is_blocked);
        free(name);
    }
    for (size_t k = 0; k < endings->deadlocks.count; k++) {
        const struct rank_list *cycle = &endings->deadlocks.items[k];
        for (size_t i = 0; i < cycle->ranks.count; i++)
            write_line(out,
                       (struct subject){"deadlocks", "", "", cycle->ranks.items[i],
                                        cycle->ranks.items[(i + 1) % cycle->ranks.count]},
                       "cycle", (double)k);
    }
}

void render_waits_csv(FILE *out, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    fputs("section,name,detail,rank,peer,key,value\n", out);
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        write_times(out, result, (struct subject){"patterns", "", patterns[pattern].name, NONE, NONE},
                    &result->patterns[pattern]);
    write_entries(out, result, "waits", &explanation->waits);
    write_entries(out, result, "causes", &explanation->causes);
    write_line(out, (struct subject){"unexplained", "", "", NONE, NONE}, "cost_s",
               result_real_seconds(result, explanation->unexplained_ticks));
    write_entries(out, result, "critical_path", &explanation->critical_path);
    write_efficiency(out, result, &explanation->efficiency);
    for (size_t i = 0; i < explanation->stages.count; i++)
        write_efficiency(out, result, &explanation->stages.items[i]);
    write_messages(out, result);
    write_endings(out, result);
}
