/* The two deadlines, and the thread that looks at them once a second. */
#include "tools/cli/record/deadline.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "formats/journal/clock.h"
#include "tools/cli/commands/seal.h"
#include "tools/cli/record/markers.h"

#define END_TIME_VARIABLE "SLURM_JOB_END_TIME"

enum {
    USUAL_EXIT_TIMEOUT_S = 30, /* that of Flux. Neither launcher tells a rank its own */
    END_MARGIN_S = 20,
    GRACE_S = 3, /* most traces need no more, so they get it unless the last seconds have come */
    LAST_SECONDS = 5,
};

static bool is_due(const struct deadline *deadline, double remaining_s, double margin_s) {
    double spent_s = (double)(clock_ns(CLOCK_MONOTONIC) - deadline->start_ns) * 1e-9;
    return remaining_s <= margin_s && (spent_s >= GRACE_S || (remaining_s >= 0 && remaining_s < LAST_SECONDS));
}

/* A job that is alive beyond it has had its limit raised. */
static bool is_near_time_limit(const struct deadline *deadline) {
    const char *text = getenv(END_TIME_VARIABLE);
    double remaining_s = text ? strtod(text, NULL) - (double)clock_ns(CLOCK_REALTIME) * 1e-9 : 0;
    return remaining_s > 0 && is_due(deadline, remaining_s, END_MARGIN_S);
}

/* A job that is alive long after that has no such timeout, as is Slurm's default. */
static bool is_near_exit_timeout(const struct deadline *deadline, const char *sign_of_leaving) {
    double since_s = age_s(deadline->launch->folder, sign_of_leaving);
    return since_s < 2 * USUAL_EXIT_TIMEOUT_S &&
           is_due(deadline, USUAL_EXIT_TIMEOUT_S - since_s, USUAL_EXIT_TIMEOUT_S - PATIENCE_AFTER_LEAVING_S);
}

static bool has_exit_timeout(const struct launch *launch) {
    return launch->sharing == SHARING_BY_RANK && launch->launcher.has_exit_timeout;
}

const char *deadline_is_near(const struct deadline *deadline) {
    if (is_near_time_limit(deadline))
        return "the job's time is nearly up";
    if (has_exit_timeout(deadline->launch) &&
        (is_near_exit_timeout(deadline, LEFT_FILE) ||
         (deadline->leaves_at_anchor && is_near_exit_timeout(deadline, ANCHOR_FILE))))
        return "other ranks have exited, and the launcher may not wait for this one";
    return NULL;
}

static bool is_dismissed_within_a_second(struct deadline *deadline) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    while (sem_timedwait(&deadline->dismissal, &until) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static void *watch(void *data) {
    struct deadline *deadline = data;
    const struct launch *launch = deadline->launch;
    while (!is_dismissed_within_a_second(deadline)) {
        if (has_exit_timeout(launch))
            refresh_markers(launch);
        const char *reason = deadline_is_near(deadline);
        if (!reason)
            continue;
        if (is_first_to_give_up(launch))
            announce_abandoned_seal(deadline->name, reason);
        _exit(EXIT_SUCCESS);
    }
    return NULL;
}

void deadline_watch(struct deadline *deadline) {
    deadline->is_watched = (has_exit_timeout(deadline->launch) || getenv(END_TIME_VARIABLE)) &&
                           sem_init(&deadline->dismissal, 0, 0) == 0 &&
                           pthread_create(&deadline->watchdog, NULL, watch, deadline) == 0;
}

void deadline_dismiss(struct deadline *deadline) {
    if (!deadline->is_watched)
        return;
    sem_post(&deadline->dismissal);
    pthread_join(deadline->watchdog, NULL);
    sem_destroy(&deadline->dismissal);
    deadline->is_watched = false;
}
