/* A run that failed, or did less, is short. Most of this file keeps such a one from passing for a fast one. */
#include "analyzer/compare/gate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"

enum among { RANKS, HELPERS, AMONG_COUNT };

static bool has_name(const struct side *own, const char *name) {
    for (size_t i = 1; i < own->rows.count; i++)
        if (name_is(own->rows.items[i].name, name))
            return true;
    return false;
}

static void add_meanings(const struct side *own, const char *name, struct names *meanings) {
    for (size_t i = 1; i < own->rows.count; i++)
        if (own->rows.items[i].kind != REGION_STAGE && name_adds_file_to(own->rows.items[i].name, name))
            must_succeed(names_add(meanings, 0, own->rows.items[i].name) != NONE);
}

/* The name as that side has it. Where it lacks that very name, those that only have a file more join `meanings`. */
static const char *name_in(const struct side *side, const char *name, struct names *meanings) {
    if (has_name(side, name) || (side->helpers && has_name(side->helpers, name)))
        return name;
    add_meanings(side, name, meanings);
    if (side->helpers)
        add_meanings(side->helpers, name, meanings);
    return meanings->list.count > 0 ? meanings->list.items[0].bytes : name;
}

static bool is_unambiguous(const struct names *meanings, const char *name, struct error *why) {
    enum { MOST_NAMED = 6 };
    if (meanings->list.count < 2)
        return true;
    char *list = must_format("\"%.100s\"", meanings->list.items[0].bytes);
    for (size_t i = 1; i < meanings->list.count && i <= MOST_NAMED; i++) {
        char *longer = i == MOST_NAMED ? must_format("%s and more", list)
                                       : must_format("%s, \"%.100s\"", list, meanings->list.items[i].bytes);
        free(list);
        list = longer;
    }
    error_set(why, "the runs have several events \"%.200s\". Give one of %s", name, list);
    free(list);
    return false;
}

/* The sums over all rows of one name, without those inside another. */
struct subject {
    const char *name;
    double of[AMONG_COUNT][SIDE_COUNT][FIGURE_COUNT];
    bool is_mpi;
};

static void add_rows(struct subject *subject, const struct side *own, const char *name, double *sums) {
    bool *is_inside = must_allocate(own->rows.count, sizeof *is_inside);
    for (size_t i = 1; i < own->rows.count; i++) {
        const struct side_row *row = &own->rows.items[i];
        is_inside[i] = is_inside[row->parent] || name_is(row->name, name);
        if (!is_inside[i] || is_inside[row->parent])
            continue;
        subject->is_mpi |= row->kind == REGION_MPI;
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            sums[figure] += row->of[figure];
    }
    free(is_inside);
}

static bool find_subject(struct subject *subject, const struct side *sides, struct error *why) {
    char *harmless = text_harmless(subject->name);
    struct names meanings = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *name = name_in(&sides[side], harmless, &meanings);
        add_rows(subject, &sides[side], name, subject->of[RANKS][side]);
        if (sides[side].helpers)
            add_rows(subject, sides[side].helpers, name, subject->of[HELPERS][side]);
    }
    bool good = is_unambiguous(&meanings, subject->name, why);
    names_free(&meanings);
    free(harmless);
    return good;
}

static bool occurs(const struct subject *subject, enum among among, int side) {
    return subject->of[among][side][FIGURE_CALLS] > 0 || subject->of[among][side][FIGURE_TIME] > 0;
}

/* Those who must have it in both runs. */
static enum among home_of(const struct subject *subject) {
    return occurs(subject, RANKS, OLD) || occurs(subject, RANKS, NEW) ? RANKS : HELPERS;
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
    /* An outdated side shows its job only by MPI calls, which a part of the run may lack. */
    if (other->has_mpi_job && !side->has_mpi_job && !(side->is_outdated && *side->selection))
        return FAIL(why, "%s has no MPI job, unlike %s", side->path, other->path);
    return strcmp(side->selection, other->selection) == 0 ||
           FAIL(why, "%s and %s cover different parts of their runs", side->path, other->path);
}

static bool is_seen(const struct subject *subject, const struct side *sides, int side, struct error *why) {
    const char *name = subject->name;
    if (!occurs(subject, home_of(subject), side))
        return FAIL(why, "%s has no \"%.200s\"%s", sides[side].path, name,
                    occurs(subject, HELPERS, side) ? " on its MPI ranks" : "");
    if (subject->is_mpi && warns_of(&sides[side], FINDING_UNSEEN_CALLS))
        return FAIL(why, "calls of %.200s may have passed spur by in %s", name, sides[side].path);
    return !warns_of(&sides[side], FINDING_PAUSED) || warns_of(&sides[!side], FINDING_PAUSED) ||
           FAIL(why, "only %s paused its recording, and may lack calls of \"%.200s\"", sides[side].path, name);
}

/* Steps do not matter to what is called as often in both runs, such as their setup. */
static bool have_same_steps(const struct subject *subject, const struct side *sides, struct error *why) {
    uint64_t old_count = sides[OLD].step_count;
    uint64_t new_count = sides[NEW].step_count;
    enum among home = home_of(subject);
    if (old_count == new_count || old_count == 0 || sides[NEW].is_outdated ||
        (subject->name && subject->of[home][OLD][FIGURE_CALLS] == subject->of[home][NEW][FIGURE_CALLS]))
        return true;
    error_set(why, "%s has %" PRIu64 " step%s, but %s has %" PRIu64, sides[OLD].path, old_count, plural(old_count),
              sides[NEW].path, new_count);
    if (new_count > 0)
        error_advise(why, "--steps takes the same steps of both");
    return false;
}

struct limit {
    double percent;
    const char *name;
    struct error *why;
};

static bool is_within(struct limit limit, double old_s, double new_s, const char *where) {
    return 100 * (new_s - old_s) <= limit.percent * old_s ||
           FAIL(limit.why, "%.200s takes %s instead of %s%s, which is more than %g%% longer", limit.name,
                format_number(new_s, STYLE_DURATION).text, format_number(old_s, STYLE_DURATION).text, where,
                limit.percent);
}

/* The jitter of a short helper must not fail a long job, so its growth is held against the ranks' time. */
static bool helpers_are_within(struct limit limit, double ranks_s, double old_s, double new_s, const char *where) {
    if (old_s >= ranks_s)
        return is_within(limit, old_s, new_s, where);
    return 100 * (new_s - old_s) <= limit.percent * ranks_s ||
           FAIL(limit.why, "%.200s takes %s instead of %s%s, which adds more than %g%% of the %s on the MPI ranks",
                limit.name, format_number(new_s, STYLE_DURATION).text, format_number(old_s, STYLE_DURATION).text, where,
                limit.percent, format_number(ranks_s, STYLE_DURATION).text);
}

static double longest_helper_s(const struct side *side) {
    return side->helpers ? side->helpers->elapsed_s : 0;
}

static uint32_t helper_count(const struct side *side) {
    return side->helpers ? side->helpers->rank_count : 0;
}

static bool run_is_within(const struct side *sides, double percent, struct error *why) {
    return is_within((struct limit){percent, "the run", why}, sides[OLD].elapsed_s, sides[NEW].elapsed_s, "") &&
           helpers_are_within((struct limit){percent, "the longest helper", why}, sides[OLD].elapsed_s,
                              longest_helper_s(&sides[OLD]), longest_helper_s(&sides[NEW]), "");
}

/* More processes that do not run the subject would lower its mean, so the slowest counts too if their number changed.
 */
static bool subject_is_within(const struct subject *subject, const struct side *sides, struct limit limit) {
    const double(*ranks)[FIGURE_COUNT] = subject->of[RANKS];
    const double(*helpers)[FIGURE_COUNT] = subject->of[HELPERS];
    return is_within(limit, ranks[OLD][FIGURE_TIME], ranks[NEW][FIGURE_TIME], "") &&
           (sides[OLD].rank_count == sides[NEW].rank_count ||
            is_within(limit, ranks[OLD][FIGURE_SLOWEST], ranks[NEW][FIGURE_SLOWEST], " on its slowest rank")) &&
           helpers_are_within(limit, ranks[OLD][FIGURE_TIME], helpers[OLD][FIGURE_TIME], helpers[NEW][FIGURE_TIME],
                              " in the helpers") &&
           (helper_count(&sides[OLD]) == helper_count(&sides[NEW]) ||
            helpers_are_within(limit, ranks[OLD][FIGURE_SLOWEST], helpers[OLD][FIGURE_SLOWEST],
                               helpers[NEW][FIGURE_SLOWEST], " in its slowest helper"));
}

static bool can_be_held(const struct subject *subject, struct error *why) {
    if (!occurs(subject, home_of(subject), OLD) && !occurs(subject, home_of(subject), NEW))
        return FAIL(why, "neither run has an event or stage \"%.200s\". `spur diff --all` lists them", subject->name);
    double throttled = 0;
    for (int among = 0; among < AMONG_COUNT; among++)
        throttled += subject->of[among][OLD][FIGURE_THROTTLED] + subject->of[among][NEW][FIGURE_THROTTLED];
    return throttled == 0 ||
           FAIL(why,
                "\"%.200s\" was throttled, so most of its time is not known. Name its caller, or record with "
                "--no-throttle",
                subject->name);
}

enum gate_outcome gate_judge(const struct comparison *comparison, const char *subject, double limit_percent,
                             struct error *why) {
    const struct side *sides = comparison->sides;
    struct subject found = {.name = subject};
    if (subject && !(find_subject(&found, sides, why) && can_be_held(&found, why)))
        return GATE_IS_MISTAKEN;
    if (!is_sound(&sides[OLD], &sides[NEW], why) || !is_sound(&sides[NEW], &sides[OLD], why) ||
        (subject && !(is_seen(&found, sides, OLD, why) && is_seen(&found, sides, NEW, why))) ||
        !have_same_steps(&found, sides, why)) {
        error_prefix(why, "--fail-above cannot judge these runs");
        return GATE_FAILS;
    }
    bool passes = subject ? subject_is_within(&found, sides, (struct limit){limit_percent, subject, why})
                          : run_is_within(sides, limit_percent, why);
    return passes ? GATE_PASSES : GATE_FAILS;
}
