/* Those that wait look only at their own files and their neighbour's, and ever more rarely, since there may be very
 * many. */
#include "tools/cli/record/ending.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/ticks.h"
#include "formats/journal/clock.h"
#include "formats/trace/plan.h"
#include "formats/trace/seal.h"
#include "tools/cli/record/markers.h"

enum { SEALING_PATIENCE_MS = 600000 };

void launch_note_end(struct launch *launch) {
    if (launch->sharing == SHARING_BY_RANK)
        mark_ended(launch);
    else if (launch->sharing == SHARING_BY_COPY)
        launch_withdraw(launch);
}

static uint64_t ms_since(uint64_t start_ns) {
    return (clock_ns(CLOCK_MONOTONIC) - start_ns) / 1000000;
}

/* Ranks that end at once, without MPI to hold them, may do so before others have begun. */
static void await_late_ranks(const struct launch *launch) {
    if (launch_knows_size(launch) || (launch->sharing == SHARING_BY_COPY && !launch->launcher.is_unknown))
        return;
    while (ms_since(launch->start_ns) < USUAL_START_MS)
        usleep(STEP_MS * 1000);
}

static bool all_are_done(const struct launch *launch) {
    return launch->sharing == SHARING_BY_COPY ? !launch_has_live_copy(launch) : all_ranks_are_done(launch);
}

static bool becomes_last(const struct launch *launch) {
    await_late_ranks(launch);
    do {
        /* On a full disk, sealing at least says what has happened. */
        if (!create_marker_in(launch->folder, LAST_FILE))
            return errno != EEXIST && errno != ENOENT;
        if (launch_knows_size(launch) || all_are_done(launch))
            return true;
        struct error ignored;
        remove_in(launch->folder, LAST_FILE, &ignored);
    } while (all_are_done(launch));
    return false;
}

enum turn launch_note_done(const struct launch *launch, const struct byte_list *share, struct error *error) {
    if (launch->sharing == SHARING_NONE)
        return TURN_LAST;
    enum handing handing = launch->sharing == SHARING_BY_RANK ? hand_in_share(launch, share, error) : HANDED_IN;
    if (handing == HANDING_FAILED)
        return TURN_FAILED;
    bool may_be_last = launch_knows_size(launch) ? handing == HANDED_IN_LAST : all_are_done(launch);
    return may_be_last && becomes_last(launch) ? TURN_LAST : TURN_EARLIER;
}

static bool has_many_ranks(const struct launch *launch) {
    if (launch->sharing != SHARING_BY_RANK || launch->launcher.is_interactive)
        return false;
    return launch_knows_size(launch) ? launch->launcher.size > GROUP_RANKS
                                     : launch->number >= GROUP_RANKS || has_marker(launch, GROUP_RANKS, BEGAN_SUFFIX);
}

static bool ranks_stay(const struct launch *launch) {
    return (launch->launcher.has_exit_timeout && launch_knows_size(launch)) || has_many_ranks(launch);
}

uint32_t launch_take_over(const struct launch *launch, struct byte_list *shares) {
    uint32_t count = launch->sharing == SHARING_BY_RANK ? collect_shares(launch, shares) : 0;
    return has_many_ranks(launch) || (ranks_stay(launch) && !exists_in(launch->folder, LEFT_FILE)) ? count : 0;
}

bool stays_alone(const struct launch *launch) {
    for (; launch_is_only_rank_here(launch) && has_marker(launch, launch->number, BEGAN_SUFFIX) &&
           !exists_in(launch->folder, ANCHOR_FILE);
         usleep(STEP_MS * 1000))
        if (ms_since(launch->start_ns) >= USUAL_START_MS)
            return true;
    return false;
}

struct helper {
    const struct launch *launch;
    enum { AWAITS_PLAN, AWAITS_ANCHOR, AWAITS_END, HAS_CLEANED_UP } state;
    uint64_t busy_ns; /* when it last had something to do */
};

/* Only this rank makes these files, so under the same claim they cannot be those of a later trace. */
static void clean_up(const struct launch *launch) {
    if (!folder_is_claimed_by(launch->folder, launch->run))
        return;
    remove_journal_of_rank(launch->folder, launch->number);
    remove_own_marker(launch);
}

static void help(struct helper *self) {
    const struct launch *launch = self->launch;
    bool removes_journal = false;
    if (self->state == AWAITS_PLAN && plan_help(launch->folder, launch->number, &removes_journal)) {
        self->state = removes_journal ? AWAITS_ANCHOR : AWAITS_END;
        self->busy_ns = clock_ns(CLOCK_MONOTONIC);
    } else if (self->state == AWAITS_ANCHOR) {
        folder_refresh(launch->folder);
        if (!exists_in(launch->folder, ANCHOR_FILE))
            return;
        clean_up(launch);
        self->state = HAS_CLEANED_UP;
    }
}

static void rest(const struct helper *self, uint64_t shortest_ms) {
    usleep((useconds_t)earlier(shortest_ms + ms_since(self->busy_ns) / 4, LONGEST_HELPERS_REST_MS) * 1000);
}

/* Of many ranks that fail, one looks whether all programs end. The others stay until it has told the user otherwise. */
static bool leaves_it_to_a_judge(const struct launch *launch) {
    return has_many_ranks(launch) && !create_marker_in(launch->folder, JUDGE_FILE) && errno == EEXIST;
}

static bool all_have_ended(const struct launch *launch) {
    return exists_in(launch->folder, LAST_FILE) ||
           (launch->sharing == SHARING_BY_COPY ? all_are_done(launch) : all_ranks_have_ended(launch));
}

static bool is_finished(const struct launch *launch, bool seals) {
    if (!folder_is_claimed_by(launch->folder, launch->run))
        return true;
    /* The launch's next trace has the same claim, but none of this rank's markers. */
    return exists_in(launch->folder, LAST_FILE)
               ? !seals
               : launch->sharing == SHARING_BY_RANK && !has_marker(launch, launch->number, DONE_SUFFIX);
}

bool outwait_others(const struct launch *launch, bool seals) {
    enum { LONG_STEP_MS = 50, ENDING_PATIENCE_MS = 2000 };
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct helper helper = {launch, seals && ranks_stay(launch) ? AWAITS_PLAN : AWAITS_END, start_ns};
    for (bool expects_seal = leaves_it_to_a_judge(launch);; rest(&helper, LONG_STEP_MS)) {
        if (is_finished(launch, seals) || (expects_seal && exists_in(launch->folder, TOLD_FILE))) {
            /* So that the closing line gets out. */
            usleep(LONG_STEP_MS * 1000);
            return false;
        }
        expects_seal = expects_seal || all_have_ended(launch);
        if (ms_since(start_ns) >= (expects_seal ? SEALING_PATIENCE_MS : ENDING_PATIENCE_MS))
            return is_first_to_give_up(launch);
        help(&helper);
    }
}

/* Then the programs themselves end far apart, or not all ranks are recorded. Few ranks are quickly sealed without
 * help. Many wait longer, and longest where no script has more for them to do. */
static bool neighbour_is_far_behind(const struct launch *launch, uint64_t waited_ms, bool are_many) {
    enum { ABSENT_MS = 10000, IN_SCRIPT_MS = 30000 };
    if (waited_ms < (are_many ? ABSENT_MS : USUAL_START_MS) || exists_in(launch->folder, LAST_FILE))
        return false;
    uint32_t neighbour = launch->number + 1;
    if (launch_knows_size(launch) ? neighbour == launch->launcher.size : !has_marker(launch, neighbour, BEGAN_SUFFIX))
        neighbour = 0;
    return !rank_has_ended(launch, neighbour) && (!are_many || !has_marker(launch, neighbour, BEGAN_SUFFIX) ||
                                                  (!launch->launcher.is_parent && waited_ms >= IN_SCRIPT_MS));
}

static bool follows_one_that_left(const struct launch *launch, bool are_many) {
    double since_s = age_s(launch->folder, LEFT_FILE);
    return isfinite(since_s) &&
           (!are_many || (since_s >= PATIENCE_AFTER_LEAVING_S && !exists_in(launch->folder, LAST_FILE)));
}

void stay_for_sealing(const struct deadline *deadline) {
    const struct launch *launch = deadline->launch;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct helper helper = {launch, AWAITS_PLAN, start_ns};
    if (!ranks_stay(launch))
        return;
    for (bool are_many = has_many_ranks(launch); ms_since(start_ns) < SEALING_PATIENCE_MS; rest(&helper, STEP_MS)) {
        refresh_markers(launch);
        if (!has_marker(launch, launch->number, DONE_SUFFIX))
            return;
        help(&helper);
        if (helper.state == HAS_CLEANED_UP || exists_in(launch->folder, TOLD_FILE) || deadline_is_near(deadline))
            return;
        if (helper.state == AWAITS_PLAN &&
            (follows_one_that_left(launch, are_many) || neighbour_is_far_behind(launch, ms_since(start_ns), are_many)))
            return;
    }
}

void dismiss_others(const struct launch *launch) {
    if (launch->sharing == SHARING_BY_RANK)
        is_first_to_give_up(launch);
}

void release_others(const struct launch *launch) {
    if (ranks_stay(launch) && has_marker(launch, launch->number, BEGAN_SUFFIX) &&
        !exists_in(launch->folder, ANCHOR_FILE))
        create_marker_in(launch->folder, LEFT_FILE);
}
