/* Notes are settled in the order in which the replay sees their records. */
#include "analyzer/excerpt/ledger.h"

#include <stdlib.h>

#include "formats/base/must.h"

static void keep(const struct ledger *ledger, const struct request_note *note) {
    ledger->cutting->surveys[note->end.location].keeps.items[note->number] = true;
}

static void remember(struct ledger *ledger, const struct request_note *note) {
    size_t index =
        ledger->free_starts.count ? ledger->free_starts.items[--ledger->free_starts.count] : ledger->starts.count;
    if (index < ledger->starts.count)
        ledger->starts.items[index] = *note;
    else
        *MUST_ADD(&ledger->starts) = *note;
    must_succeed(map_put(&ledger->start_of_request, note->request, (uint32_t)index));
}

static void settle(struct ledger *ledger, const struct request_note *note) {
    uint32_t index = map_take(&ledger->start_of_request, note->request);
    const struct request_note *start = index < ledger->starts.count ? &ledger->starts.items[index] : NULL;
    if (index != NONE)
        *MUST_ADD(&ledger->free_starts) = index;
    if (!note->is_kept)
        return;
    if (note->role == REQUEST_SENDS || note->role == REQUEST_ANNOUNCES || note->role == REQUEST_IS_SKIPPED) {
        remember(ledger, note);
        return;
    }
    if (start && start->role == REQUEST_IS_SKIPPED)
        return;
    struct end end = note->end;
    end.start_ticks = start ? start->end.call_ticks : end.call_ticks;
    if (note->role == REQUEST_CLOSES ? !start : take_tear(ledger->cutting, &ledger->tears_taken, end))
        return;
    keep(ledger, note);
    if (start)
        keep(ledger, start);
}

void ledger_note(struct ledger *ledger, struct request_note note) {
    *MUST_ADD(&ledger->cutting->surveys[note.end.location].keeps) = false;
    if (ledger->has_threads)
        *MUST_ADD(&ledger->held) = note;
    else
        settle(ledger, &note);
}

static int compare_notes(const void *left, const void *right) {
    const struct request_note *a = left;
    const struct request_note *b = right;
    int order = COMPARE(a->ticks, b->ticks);
    return order ? order : COMPARE(pair_key(a->end.location, a->number), pair_key(b->end.location, b->number));
}

void ledger_close(struct ledger *ledger) {
    sort_items(ledger->held.items, ledger->held.count, sizeof *ledger->held.items, compare_notes);
    for (size_t i = 0; i < ledger->held.count; i++)
        settle(ledger, &ledger->held.items[i]);
    free(ledger->held.items);
    free(ledger->starts.items);
    free(ledger->free_starts.items);
    map_free(&ledger->start_of_request);
    map_free(&ledger->tears_taken);
}
