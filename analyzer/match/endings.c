/* Whether a call that never returned was blocked, or only under way when the records stopped. */
#include "analyzer/match/post.h"

/* A send or a rooted collective may complete without its partner. One that has not for this long will not. */
enum { PATIENCE_S = 1 };

bool ending_is_long(const struct post *post, const struct ending *ending) {
    return ending->call.end_ticks - ending->call.begin_ticks >= PATIENCE_S * post->definitions->ticks_per_second;
}

static bool is_blocked(const struct post *post, const struct ending *ending) {
    bool is_long = ending_is_long(post, ending);
    size_t blocking = 0;
    bool is_certain = false;
    bool has_unknown = false;
    for (const struct awaited *item = ending->awaited.items; item < ending->awaited.items + ending->awaited.count;
         item++) {
        blocking += item->is_lacking && (item->is_certain || is_long);
        is_certain |= item->is_lacking && item->is_certain;
        has_unknown |= item->kind == AWAITED_OTHER;
    }
    return ending->awaits_any ? blocking == ending->awaited.count : is_certain || (blocking > 0 && !has_unknown);
}

static enum pattern pattern_of(const struct awaited *awaited) {
    return awaited->kind == AWAITED_RECEIVE ? PATTERN_LATE_SENDER
           : awaited->kind == AWAITED_SEND  ? PATTERN_LATE_RECEIVER
                                            : collective_pattern(awaited->operation.code);
}

void judge_endings(struct post *post, uint32_t rank, bool is_whole) {
    const struct rank *process = &post->definitions->ranks.items[rank];
    struct verdicts verdicts = {0};
    for (uint32_t thread = 0; is_whole && thread < process->location_count; thread++) {
        struct ending *ending = &post->threads[process->first_location + thread].ending;
        ending->is_blocked = ending->awaited.count > 0 && is_blocked(post, ending);
        enum pattern pattern = PATTERN_COUNT;
        for (size_t i = 0; ending->is_blocked && i < ending->awaited.count; i++)
            if (ending->awaited.items[i].is_lacking && pattern_of(&ending->awaited.items[i]) < pattern)
                pattern = pattern_of(&ending->awaited.items[i]);
        if (pattern != PATTERN_COUNT)
            verdicts_add(post, &verdicts, &ending->call, (struct verdict){pattern, NEVER, NO_NEED, NONE, 0});
    }
    verdicts_post(post, &verdicts, rank);
}
