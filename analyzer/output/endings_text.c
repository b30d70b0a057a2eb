/* Where the ranks of an incomplete run were, and its deadlocks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/overview.h"
#include "analyzer/output/text.h"
#include "analyzer/output/waits_text.h"
#include "formats/base/must.h"

enum { READABLE_LINES = 12 };

struct sentence {
    FILE *out;
    char *text;
    size_t size;
};

static FILE *begin(struct sentence *sentence) {
    return sentence->out = must(open_memstream(&sentence->text, &sentence->size));
}

static void end(FILE *out, const char *label, struct sentence *sentence) {
    must_succeed(fclose(sentence->out) == 0);
    char *harmless = text_harmless(sentence->text);
    text_paragraph(out, label, harmless);
    free(harmless);
    free(sentence->text);
}

static size_t shown_of(const struct shape *shape, size_t count) {
    size_t most = shape->top ? shape->top : shape->is_for_reading ? READABLE_LINES : count;
    return count < most ? count : most;
}

static void write_rest(FILE *out, const char *indent, size_t shown, size_t count) {
    if (shown < count)
        fprintf(out, "%s" OTHER_NAME " (%zu more; --all shows them)\n", indent, count - shown);
}

static void write_whereabouts(FILE *out, const struct result *result, const struct last_state *place) {
    if (place->state == THREAD_NO_RECORDS || place->state == THREAD_ENDED) {
        fputs(place->state == THREAD_ENDED ? "ended normally" : "no records", out);
        return;
    }
    char *path = path_text(&result->explanation->paths, place->path, NONE);
    const char *doing = place->is_blocked                ? "blocked"
                        : place->state == THREAD_POLLING ? "polling"
                        : place->state == THREAD_IN_MPI  ? "still"
                                                         : "computing";
    fprintf(out, "%s %s%s", doing, place->path == ROOT_PATH ? "in code outside all events" : "in ",
            place->path == ROOT_PATH ? "" : path);
    free(path);
    if (place->state == THREAD_POLLING)
        return;
    struct number_text shortest = format_number(result_seconds(result, place->shortest_ticks), STYLE_DURATION);
    struct number_text longest = format_number(result_seconds(result, place->longest_ticks), STYLE_DURATION);
    bool is_range = strcmp(shortest.text, longest.text) != 0;
    if (place->longest_ticks > 0)
        fprintf(out, ", for the last %s%s%s", is_range ? shortest.text : "", is_range ? " to " : "", longest.text);
}

static void write_place(FILE *out, const struct result *result, const struct last_state *place,
                        const struct shape *shape) {
    struct sentence line;
    rank_list_write(begin(&line), &place->list);
    fputs(place->is_main_thread ? ": " : ", not the main thread: ", line.out);
    write_whereabouts(line.out, result, place);
    end(out, "", &line);
    if (place->state == THREAD_IN_MPI && place->expectations.count == 0)
        fputs("    the trace does not say what the call waits for\n", out);
    size_t shown = shown_of(shape, place->expectations.count);
    for (const struct expectation *item = place->expectations.items; item < place->expectations.items + shown; item++) {
        rank_list_write(begin(&line), &item->waiting);
        fprintf(line.out, " wait%s for %s", item->waiting.ranks.count == 1 ? "s" : "",
                place->awaits_any ? "(among others) " : "");
        expectation_write(line.out, item);
        end(out, "    ", &line);
    }
    write_rest(out, "    ", shown, place->expectations.count);
}

void write_endings(FILE *out, const struct result *result, const struct shape *shape) {
    const struct endings *endings = &result->explanation->endings;
    if (endings->list.count == 0)
        return;
    write_title(out, "Where the ranks were when the records end", "");
    size_t shown = shown_of(shape, endings->list.count);
    for (size_t i = 0; i < shown; i++)
        write_place(out, result, &endings->list.items[i], shape);
    write_rest(out, "", shown, endings->list.count);
    shown = shown_of(shape, endings->deadlocks.count);
    for (const struct rank_list *cycle = endings->deadlocks.items; cycle < endings->deadlocks.items + shown; cycle++) {
        struct sentence line;
        fputs("rank ", begin(&line));
        size_t named =
            shape->is_for_reading && cycle->ranks.count > READABLE_LINES ? READABLE_LINES : cycle->ranks.count;
        for (size_t i = 0; i < named; i++)
            fprintf(line.out, "%" PRIu32 " -> ", cycle->ranks.items[i]);
        if (named < cycle->ranks.count)
            fprintf(line.out, "%zu more -> ", cycle->ranks.count - named);
        fprintf(line.out, "%" PRIu32 ", each waiting for the next", cycle->ranks.items[0]);
        end(out, "Deadlock: ", &line);
    }
    write_rest(out, "Deadlock: ", shown, endings->deadlocks.count);
}
