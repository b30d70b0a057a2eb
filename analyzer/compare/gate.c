/* A run that failed, or did less, is short. Most of this file keeps such a one from passing for a fast one. */
#include "analyzer/compare/gate.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/render/text.h"
#include "formats/base/must.h"

/* The sums over all rows of one name, without those inside another. */
struct subject {
    double of[SIDE_COUNT][FIGURE_COUNT];
    bool is_mpi;
};

static struct subject find_subject(const struct comparison *comparison, const char *name) {
    struct subject subject = {0};
    char *harmless = text_harmless(name);
    bool *is_inside = must_allocate(comparison->changes.count, sizeof *is_inside);
    for (size_t i = 1; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.items[i];
        is_inside[i] = is_inside[change->parent] || name_is(change->name, harmless);
        if (!is_inside[i] || is_inside[change->parent])
            continue;
        subject.is_mpi |= change->kind == REGION_MPI;
        for (int side = 0; side < SIDE_COUNT; side++)
            for (int figure = 0; figure < FIGURE_COUNT; figure++)
                subject.of[side][figure] += change_figure(change, side, figure);
    }
    free(is_inside);
    free(harmless);
    return subject;
}

static bool occurs(const struct subject *subject, int side) {
    return subject->of[side][FIGURE_CALLS] > 0 || subject->of[side][FIGURE_TIME] > 0;
}

static bool warns_of(const struct side *side, enum finding_kind kind) {
    for (size_t i = 0; i < side->warnings.count; i++)
        if (strcmp(side->warnings.items[i].code, finding_code(kind)) == 0)
            return true;
    return false;
}

static bool is_sound(const struct side *side, const struct side *other, struct error *why) {
    if (!side->is_complete)
        return FAIL(why, "%s is incomplete", side->path);
    if (side->failure)
        return FAIL(why, "%s is of a run that failed (%.200s)", side->path, side->failure);
    if (!(side->elapsed_s > 0))
        return FAIL(why, "%s has no time in the part that is compared", side->path);
    if (warns_of(side, FINDING_NO_EVENTS) && !warns_of(other, FINDING_NO_EVENTS))
        return FAIL(why, "%s has no event and no MPI call, unlike %s", side->path, other->path);
    return strcmp(side->selection, other->selection) == 0 ||
           FAIL(why, "%s and %s cover different parts of their runs", side->path, other->path);
}

static bool is_seen(const struct subject *subject, const char *name, const struct side *sides, int side,
                    struct error *why) {
    if (!occurs(subject, side))
        return FAIL(why, "%s has no \"%.200s\"", sides[side].path, name);
    if (subject->is_mpi && warns_of(&sides[side], FINDING_UNSEEN_CALLS))
        return FAIL(why, "calls of %.200s may have passed spur by in %s", name, sides[side].path);
    return !warns_of(&sides[side], FINDING_PAUSED) || warns_of(&sides[!side], FINDING_PAUSED) ||
           FAIL(why, "only %s paused its recording, and may lack calls of \"%.200s\"", sides[side].path, name);
}

static bool is_within(double old_s, double new_s, double limit_percent, const char *name, const char *where,
                      struct error *why) {
    return 100 * (new_s - old_s) <= limit_percent * old_s ||
           FAIL(why, "%.200s takes %s instead of %s%s, which is more than %g%% longer", name,
                format_number(new_s, STYLE_DURATION).text, format_number(old_s, STYLE_DURATION).text, where,
                limit_percent);
}

/* More processes that do not run the subject would lower its mean, so the slowest counts too if their number changed.
 */
static bool subject_is_within(const struct subject *subject, const char *name, const struct side *sides,
                              double limit_percent, struct error *why) {
    return is_within(subject->of[OLD][FIGURE_TIME], subject->of[NEW][FIGURE_TIME], limit_percent, name, "", why) &&
           (sides[OLD].rank_count == sides[NEW].rank_count ||
            is_within(subject->of[OLD][FIGURE_SLOWEST], subject->of[NEW][FIGURE_SLOWEST], limit_percent, name,
                      " on its slowest rank", why));
}

static bool can_be_held(const struct subject *subject, const char *name, struct error *why) {
    if (!occurs(subject, OLD) && !occurs(subject, NEW))
        return FAIL(why, "neither run has an event or stage \"%.200s\". `spur diff --all` lists them", name);
    return subject->of[OLD][FIGURE_THROTTLED] + subject->of[NEW][FIGURE_THROTTLED] == 0 ||
           FAIL(why,
                "\"%.200s\" was throttled, so most of its time is not known. Name its caller, or record with "
                "--no-throttle",
                name);
}

enum gate_outcome gate_judge(const struct comparison *comparison, const char *subject, double limit_percent,
                             struct error *why) {
    const struct side *sides = comparison->sides;
    struct subject found = subject ? find_subject(comparison, subject) : (struct subject){0};
    if (subject && !can_be_held(&found, subject, why))
        return GATE_IS_MISTAKEN;
    if (!is_sound(&sides[OLD], &sides[NEW], why) || !is_sound(&sides[NEW], &sides[OLD], why) ||
        (subject && !(is_seen(&found, subject, sides, OLD, why) && is_seen(&found, subject, sides, NEW, why)))) {
        error_prefix(why, "--fail-above cannot judge these runs");
        return GATE_FAILS;
    }
    bool passes = subject ? subject_is_within(&found, subject, sides, limit_percent, why)
                          : is_within(sides[OLD].elapsed_s, sides[NEW].elapsed_s, limit_percent, "the run", "", why);
    return passes ? GATE_PASSES : GATE_FAILS;
}
