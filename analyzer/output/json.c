/* JSON's syntax, and the parts that all commands' documents share. */
#include "analyzer/output/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/text.h"

static void write_string(struct json *json, const char *text) {
    fputc('"', json->out);
    while (*text) {
        uint32_t code = 0;
        size_t size = utf8_decode(text, &code);
        if (size == 0)
            fprintf(json->out, "\\\\x%02x", (uint8_t)*text);
        else if (code == '"' || code == '\\')
            fprintf(json->out, "\\%c", *text);
        else if (code < 0x20 || (code == '<' && json->in_html) || (code >= 0x7F && code <= 0x9F) ||
                 (code >= 0x2028 && code <= 0x2069))
            fprintf(json->out, "\\u%04" PRIx32, code);
        else
            fwrite(text, 1, size, json->out);
        text += size ? size : 1;
    }
    fputc('"', json->out);
}

static void begin_item(struct json *json, const char *key, bool on_new_line) {
    if (json->has_item)
        fputs(on_new_line ? ",\n" : ", ", json->out);
    if (key) {
        write_string(json, key);
        fputs(": ", json->out);
    }
    json->has_item = true;
}

void json_open(struct json *json, const char *key, char bracket) {
    begin_item(json, key, true);
    fputc(bracket, json->out);
    json->has_item = false;
}

void json_close(struct json *json, char bracket) {
    fputc(bracket, json->out);
    json->has_item = true;
}

void json_close_parents(struct json *json, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

void json_string(struct json *json, const char *key, const char *text) {
    begin_item(json, key, false);
    if (text)
        write_string(json, text);
    else
        fputs("null", json->out);
}

void json_harmless(struct json *json, const char *key, const char *text) {
    char *harmless = text_harmless(text);
    json_string(json, key, harmless);
    free(harmless);
}

void json_number(struct json *json, const char *key, double value) {
    begin_item(json, key, false);
    fputs(isfinite(value) ? format_exactly(value).text : "null", json->out);
}

void json_whole(struct json *json, const char *key, uint64_t value) {
    begin_item(json, key, false);
    fprintf(json->out, "%" PRIu64, value);
}

void json_wholes(struct json *json, const char *key, const uint32_t *values, size_t count) {
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_whole(json, NULL, values[i]);
    json_close(json, ']');
}

void json_boolean(struct json *json, const char *key, bool value) {
    begin_item(json, key, false);
    fputs(value ? "true" : "false", json->out);
}

void json_statistic(struct json *json, const char *key, const struct result *result, struct statistic statistic,
                    enum unit unit) {
    json_open(json, key, '{');
    for (int combination = 0; combination < OVER_RANKS_COUNT; combination++)
        json_number(json, combination_keys[combination], statistic_value(result, statistic, unit, combination));
    if (result->per_rank) {
        json_open(json, "per_rank", '[');
        for (uint32_t rank = 0; rank < result->rank_count; rank++)
            json_number(json, NULL, statistic_of_rank(result, statistic, unit, rank));
        json_close(json, ']');
    }
    json_close(json, '}');
}

static void write_selection(struct json *json, const struct result *result) {
    json_open(json, "selection", '{');
    json_whole(json, "of_ranks", result->trace_rank_count);
    json_wholes(json, "ranks", result->rank_numbers, result->rank_count);
    json_string(json, "stage", result->selection.stage);
    json_number(json, "from_s", result->selection.from_s);
    json_number(json, "to_s", result->selection.to_s > 0 ? result->selection.to_s : NAN);
    json_string(json, "callers", result->selection.callers);
    if (result->selection.first_step) {
        json_whole(json, "first_step", result->selection.first_step);
        json_whole(json, "last_step", result->selection.last_step);
    }
    if (result->selection.snapshot)
        json_whole(json, "snapshot", result->selection.snapshot);
    json_close(json, '}');
}

void json_begin_document(struct json *json, const char *schema, const struct result *result) {
    json_open(json, NULL, '{');
    json_string(json, "schema", schema);
    json_whole(json, "ranks", result->rank_count);
    json_boolean(json, "complete", findings_leave_complete(&result->findings));
    json_string(json, "failure", result->failure);
    json_string(json, "command", result->command);
    if (result->helpers.count > 0)
        json_wholes(json, "helper_ranks", result->helpers.rank_numbers, result->helpers.count);
    if (result_is_selection(result) || result->selection.callers)
        write_selection(json, result);
    json_open(json, "warnings", '[');
    for (int kind = 0; kind < FINDING_COUNT; kind++) {
        if (result->findings.of[kind].count == 0)
            continue;
        char *message = result_warning(result, kind);
        json_open(json, NULL, '{');
        json_string(json, "code", finding_code(kind));
        json_string(json, "message", message);
        json_close(json, '}');
        free(message);
    }
    json_close(json, ']');
}

void json_end_document(struct json *json) {
    json_close(json, '}');
    fputc('\n', json->out);
}

void json_matching(struct json *json, const struct result *result) {
    json_open(json, "messages", '{');
    json_whole(json, "matched", result->matching.matched);
    json_whole(json, "unmatched_sends", result->matching.unmatched_sends);
    json_whole(json, "unmatched_recvs", result->matching.unmatched_recvs);
    json_whole(json, "clock_violations", result->matching.clock_violations);
    json_close(json, '}');
}

void json_patterns(struct json *json, const struct result *result) {
    json_open(json, "patterns", '{');
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        json_statistic(json, patterns[pattern].key, result, result->patterns[pattern], UNIT_TICKS);
    json_close(json, '}');
}
