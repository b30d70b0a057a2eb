/* `spur waits` as JSON. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/json.h"
#include "analyzer/output/render.h"
#include "formats/base/must.h"

static void write_seconds(struct json *json, const char *key, const struct result *result, double ticks) {
    json_number(json, key, result_real_seconds(result, ticks));
}

static void write_index(struct json *json, const char *key, uint32_t index) {
    json_number(json, key, index == NONE ? NAN : (double)index);
}

static void write_path(struct json *json, const struct paths *paths, uint32_t path) {
    uint32_t depth = paths->list.items[path].depth;
    const char **names = must_allocate(depth, sizeof *names);
    for (uint32_t at = depth; at > 0; path = paths->list.items[path].parent)
        names[--at] = paths->list.items[path].name;
    json_open(json, "path", '[');
    for (uint32_t at = 0; at < depth; at++)
        json_string(json, NULL, names[at]);
    json_close(json, ']');
    free(names);
}

static void open_entry(struct json *json, const struct result *result, const struct entry_of_time *entry) {
    json_open(json, NULL, '{');
    if (entry->path != NONE) {
        write_path(json, &result->explanation->paths, entry->path);
        return;
    }
    json_open(json, "path", '[');
    json_string(json, NULL, OTHER_NAME);
    json_close(json, ']');
    json_whole(json, "hidden", entry->hidden_count);
}

static void write_waits(struct json *json, const struct result *result) {
    const struct entries *waits = &result->explanation->waits;
    json_open(json, "waits", '[');
    for (const struct entry_of_time *wait = waits->list.items; wait < waits->list.items + waits->list.count; wait++) {
        open_entry(json, result, wait);
        json_string(json, "pattern", wait->path == NONE ? NULL : patterns[wait->pattern].name);
        if (wait->path != NONE) {
            json_statistic(json, "time_s", result, wait->over_ranks, UNIT_TICKS);
        } else {
            json_open(json, "time_s", '{');
            write_seconds(json, "sum", result, wait->ticks);
            json_close(json, '}');
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_causes(struct json *json, const struct result *result) {
    const struct entries *causes = &result->explanation->causes;
    json_open(json, "causes", '[');
    for (const struct entry_of_time *cause = causes->list.items; cause < causes->list.items + causes->list.count;
         cause++) {
        open_entry(json, result, cause);
        write_index(json, "rank", cause->rank);
        write_seconds(json, "cost_s", result, cause->ticks);
        json_number(json, "ratio_to_mean", cause->ratio_to_mean);
        json_close(json, '}');
    }
    json_close(json, ']');
    write_seconds(json, "unexplained_s", result, result->explanation->unexplained_ticks);
}

static void write_critical_path(struct json *json, const struct result *result) {
    const struct entries *critical = &result->explanation->critical_path;
    json_open(json, "critical_path", '{');
    write_seconds(json, "length_s", result, critical->total_ticks);
    json_open(json, "paths", '[');
    for (size_t i = 0; i < critical->list.count; i++) {
        const struct entry_of_time *entry = &critical->list.items[i];
        open_entry(json, result, entry);
        write_seconds(json, "time_s", result, entry->ticks);
        write_seconds(json, "imbalance_s", result, entry->imbalance_ticks);
        write_index(json, "max_rank", entry->rank);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_factors(struct json *json, const struct result *result, const struct efficiency *efficiency) {
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        json_number(json, factors[factor].key, efficiency_factor(efficiency, factor));
    write_seconds(json, "time_s", result, efficiency->elapsed_ticks);
    write_seconds(json, "instant_network_s", result, efficiency->instant_ticks);
    write_seconds(json, "useful_mean_s", result, efficiency->mean_useful_ticks);
    write_seconds(json, "useful_max_s", result, efficiency->max_useful_ticks);
}

static void write_efficiency(struct json *json, const struct result *result) {
    json_open(json, "efficiency", '{');
    write_factors(json, result, &result->explanation->efficiency);
    json_close(json, '}');
    json_open(json, "stages", '[');
    for (size_t i = 0; i < result->explanation->stages.count; i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", result->explanation->stages.items[i].stage);
        json_open(json, "efficiency", '{');
        write_factors(json, result, &result->explanation->stages.items[i]);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void close_with_volume(struct json *json, struct volume volume) {
    json_whole(json, "messages", volume.messages);
    json_whole(json, "bytes", volume.bytes);
    json_close(json, '}');
}

static void write_messages(struct json *json, const struct sent_messages *sent) {
    json_open(json, "matrix", '[');
    for (size_t i = 0; i < sent->flows.count + (sent->hidden_count > 0); i++) {
        struct flow flow = i < sent->flows.count ? sent->flows.items[i] : (struct flow){NONE, NONE, sent->hidden};
        json_open(json, NULL, '{');
        write_index(json, "from", flow.from);
        write_index(json, "to", flow.to);
        if (i == sent->flows.count)
            json_whole(json, "hidden", sent->hidden_count);
        close_with_volume(json, flow.volume);
    }
    json_close(json, ']');
    json_open(json, "sizes", '[');
    for (unsigned k = 0; k < SIZE_CLASS_COUNT; k++) {
        if (sent->sizes[k].messages == 0)
            continue;
        json_open(json, NULL, '{');
        json_whole(json, "min_bytes", size_class_min_bytes(k));
        json_whole(json, "max_bytes", size_class_max_bytes(k));
        close_with_volume(json, sent->sizes[k]);
    }
    json_close(json, ']');
}

static void write_ranks(struct json *json, const char *key, const struct rank_list *list) {
    json_wholes(json, key, list->ranks.items, list->ranks.count);
}

static void write_expectation(struct json *json, const struct expectation *expectation) {
    json_open(json, NULL, '{');
    write_ranks(json, "ranks", &expectation->waiting);
    json_string(json, "kind", awaited_kind_key(expectation->kind));
    json_boolean(json, "partner_missing", expectation->is_lacking);
    json_string(json, "communicator", expectation->communicator);
    if (expectation->kind == AWAITED_COLLECTIVE) {
        json_string(json, "operation", expectation->operation);
        json_boolean(json, "among_neighbours", expectation->among_neighbours);
        json_whole(json, "number", expectation->number);
        write_ranks(json, "never_arrived", &expectation->absent);
    } else if (expectation->kind != AWAITED_OTHER) {
        write_index(json, "peer", expectation->peer);
        write_index(json, "tag", expectation->tag);
    }
    json_close(json, '}');
}

static void write_endings(struct json *json, const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    json_open(json, "endings", '[');
    for (const struct last_state *place = endings->list.items; place < endings->list.items + endings->list.count;
         place++) {
        json_open(json, NULL, '{');
        write_ranks(json, "ranks", &place->list);
        json_boolean(json, "main_thread", place->is_main_thread);
        json_string(json, "state", thread_state_key(place->state));
        json_boolean(json, "blocked", place->is_blocked);
        write_path(json, &result->explanation->paths, place->path);
        write_seconds(json, "shortest_s", result, (double)place->shortest_ticks);
        write_seconds(json, "longest_s", result, (double)place->longest_ticks);
        json_open(json, "waits_for", '[');
        for (size_t i = 0; i < place->expectations.count; i++)
            write_expectation(json, &place->expectations.items[i]);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    write_ranks(json, "holding_up", &endings->holding_up);
    json_open(json, "deadlocks", '[');
    for (size_t i = 0; i < endings->deadlocks.count; i++)
        write_ranks(json, NULL, &endings->deadlocks.items[i]);
    json_close(json, ']');
}

void render_waits_json(FILE *out, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    struct json json = {.out = out};
    json_begin_document(&json, "spur.waits/1", result);
    json_open(&json, "sentences", '[');
    for (size_t i = 0; i < explanation->sentences.count; i++)
        json_string(&json, NULL, explanation->sentences.items[i]);
    json_close(&json, ']');
    json_number(&json, "time_s", result_seconds(result, explanation->time_ticks));
    json_number(&json, "sync_s", result_seconds(result, explanation->sync_ticks));
    json_patterns(&json, result);
    write_waits(&json, result);
    write_causes(&json, result);
    write_critical_path(&json, result);
    write_efficiency(&json, result);
    json_matching(&json, result);
    json_number(&json, "largest_violation_s", result_seconds(result, result->matching.largest_violation_ticks));
    json_whole(&json, "unmatched_collectives", result->matching.unmatched_collectives);
    json_statistic(&json, "collective_bytes", result, explanation->collective_bytes, UNIT_NUMBER);
    write_messages(&json, &explanation->messages);
    write_endings(&json, result);
    json_end_document(&json);
}
