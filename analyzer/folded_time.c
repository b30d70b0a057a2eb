/* Any thread's totals spoil the waits of all, so the folded time is one span for the whole trace. */
#include "analyzer/folded_time.h"

#include <stdlib.h>

#include "formats/base/must.h"

struct ending {
    uint64_t totals_ticks; /* the end of its last slice */
    bool is_cut;
};

struct ending_search {
    const struct trace *trace;
    struct ending *endings; /* by location */
};

static bool read_ending(void *shared, size_t location, struct error *error) {
    (void)error;
    const struct ending_search *self = shared;
    struct ending *own = &self->endings[location];
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = self->trace->open_cursor(self->trace, (uint32_t)location);
    for (size_t count; (count = cursor->read(cursor, records)) > 0;) {
        for (const struct record *record = records; record < records + count; record++) {
            own->totals_ticks = record->kind == RECORD_TALLY ? record->time_ticks : own->totals_ticks;
            own->is_cut |= record->kind == RECORD_CUT;
        }
    }
    cursor->close(cursor);
    return true;
}

/* A profile does not say where its totals end, but it is small. */
static struct ending find_ending(const struct trace *trace, unsigned jobs) {
    size_t count = trace->definitions.locations.count;
    struct ending_search search = {trace, must_allocate(count, sizeof *search.endings)};
    struct error unused;
    team_run((struct work){count, &search, read_ending, NULL, "finding the end of the totals"}, jobs, NULL, &unused);
    team_fill(search.endings, sizeof *search.endings, team_share(count));
    struct ending all = {0};
    for (const struct ending *own = search.endings; own < search.endings + count; own++)
        all = (struct ending){later(all.totals_ticks, own->totals_ticks), all.is_cut || own->is_cut};
    free(search.endings);
    return all;
}

static double seconds_after(uint64_t origin_ticks, uint64_t ticks, const struct trace *trace) {
    return (double)(ticks - earlier(origin_ticks, ticks)) / (double)trace->definitions.ticks_per_second;
}

/* The records that close the totals have the time of their end, and are no detail. */
static bool cut_to_detail(struct selection *selection, const struct trace *trace, uint64_t origin_ticks,
                          struct span *windows, struct span folded, struct span selected, struct error *error) {
    bool has_tail = selected.to_ticks - 1 > folded.to_ticks;
    struct span detail =
        has_tail ? (struct span){folded.to_ticks + 1, UINT64_MAX} : (struct span){0, folded.from_ticks};
    if (!has_tail && later(selected.from_ticks, origin_ticks) >= folded.from_ticks)
        return FAIL(error,
                    "this needs detail, and from %.6g s to %.6g s %s has only totals (--max-size or --profile). Choose "
                    "another time, or use `spur summary`, `tree` or `io`",
                    seconds_after(origin_ticks, folded.from_ticks, trace),
                    seconds_after(origin_ticks, folded.to_ticks, trace), trace->path);
    for (struct span *own = windows; own < windows + trace->definitions.ranks.count; own++)
        *own = (struct span){span_clamp(detail, own->from_ticks), span_clamp(detail, own->to_ticks)};
    *(has_tail ? &selection->from_s : &selection->to_s) =
        seconds_after(origin_ticks, has_tail ? detail.from_ticks : detail.to_ticks, trace);
    return true;
}

bool settle_folded_time(struct selection *selection, const struct trace *trace, unsigned jobs, uint64_t origin_ticks,
                        struct span *windows, struct folded_part *folded, struct error *error) {
    struct span span = definitions_folded_span(&trace->definitions);
    bool is_profile = definitions_are_of_profile(&trace->definitions);
    struct ending ending = is_profile ? find_ending(trace, jobs) : (struct ending){span.to_ticks, false};
    folded->span = span = (struct span){span.from_ticks, later(ending.totals_ticks, span.from_ticks)};
    folded->lacks_detail = is_profile && !ending.is_cut;
    struct span selected = {UINT64_MAX, 0};
    bool has_all = true;
    for (const struct span *own = windows; own < windows + trace->definitions.ranks.count; own++) {
        if (own->from_ticks < own->to_ticks)
            selected =
                (struct span){earlier(selected.from_ticks, own->from_ticks), later(selected.to_ticks, own->to_ticks)};
        has_all &= own->from_ticks <= later(span.from_ticks, origin_ticks) && own->to_ticks >= span.to_ticks;
    }
    bool meets = selected.from_ticks < span.to_ticks && selected.to_ticks > span.from_ticks;
    folded->effect = !meets                    ? FOLD_APART
                     : selection->needs_detail ? FOLD_LEFT_OUT
                     : has_all                 ? FOLD_INCLUDED
                                               : FOLD_PRORATED;
    if (folded->effect != FOLD_LEFT_OUT)
        return true;
    if (folded->lacks_detail)
        return FAIL(
            error,
            "this needs detail, and %s is a profile, which has only totals. Use `spur summary`, `tree` or `io`, "
            "or record without --profile",
            trace->path);
    return cut_to_detail(selection, trace, origin_ticks, windows, span, selected, error);
}
