/* spur watch. The replay goes on from where it stopped. For each page it is finished in a forked copy of this process,
 * which closes what is open and adds up the rows, so that the replay itself never has to be undone or copied. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/trace/open.h"
#include "tools/cli/analysis.h"
#include "tools/cli/screen.h"

/* A journal cannot be opened while sealing removes it. */
enum { OPENING_ATTEMPTS = 3 };

static const struct command_option view_option = {"view", 0, "tree|summary", "what to show (default: tree)"};
static const struct command_option interval_option = {"interval", 'n', "TIME", "the time between pages (default: 2s)"};
static const struct command_option count_option = {"count", 0, "N", "stop after N pages"};

struct watch {
    struct reading reading;
    int shows_summary;
    double interval_s;
    uint32_t pages_left;
    bool is_copy, has_changed, has_failed;
};

static void render(FILE *out, const struct watch *self) {
    (self->shows_summary ? render_summary : render_tree)(out, FORMAT_TEXT, &self->reading.result,
                                                         option_value(self->reading.invocation, &wide_option));
}

static bool show_page(const struct watch *self) {
    char *page = NULL;
    size_t size = 0;
    char clock[32] = "";
    time_t now = time(NULL);
    struct tm local;
    (void)strftime(clock, sizeof clock, "%T", localtime_r(&now, &local));
    screen_choose_look();
    FILE *out = must(open_memstream(&page, &size));
    fputs("Watching  ", out);
    text_write(out, self->reading.trace->path);
    fprintf(out, " at %s, every %g s. Ctrl-C stops watching; the job goes on.\n", clock, self->interval_s);
    render(out, self);
    render_warnings(out, &self->reading.result, true);
    must_succeed(fclose(out) == 0);
    bool shown = screen_show(page);
    free(page);
    return shown;
}

static void pause_for(double seconds) {
    struct timespec time = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&time, &time) != 0 && errno == EINTR) {
    }
}

static bool is_running(const struct trace *trace) {
    struct error ignored;
    return trace->format == TRACE_JOURNAL &&
           (trace->definitions.is_still_recorded ||
            !journal_has_ended(&((const struct journal *)trace)->processes, &ignored));
}

static enum following follow(void *data) {
    struct watch *self = data;
    struct trace *trace = self->reading.trace;
    (void)fflush(stdout);
    pid_t copy = fork();
    if (copy == 0) {
        self->is_copy = true;
        trace->follow(trace, false);
        return FOLLOW_TO_RESULT;
    }
    int status = 0;
    if (copy < 0)
        say("cannot start a process to show the page");
    self->has_failed = copy < 0 || waitpid(copy, &status, 0) != copy || status != 0;
    self->pages_left -= self->pages_left != NONE;
    if (self->has_failed || self->pages_left == 0)
        return FOLLOW_NO_MORE;
    pause_for(self->interval_s);
    self->has_changed = !trace->grow(trace) || !is_running(trace);
    return self->has_changed ? FOLLOW_NO_MORE : FOLLOW_ON;
}

/* A run that has ended is shown once, with its waits. */
static bool show_trace(struct reading *reading, struct error *error) {
    struct watch *self = reading->data;
    self->has_changed = false;
    bool follows = is_running(reading->trace);
    reading->options.follow = follows ? follow : NULL;
    if (follows)
        reading->trace->follow(reading->trace, true);
    bool good = analyze_reading(reading, error);
    if (self->is_copy)
        _exit(good ? !show_page(self) : report(error));
    if (good) {
        screen_choose_look();
        screen_clear();
        render(stdout, self);
        (void)fflush(stdout);
        warn_of(&reading->result);
    }
    return good || self->has_changed || self->has_failed || self->pages_left == 0;
}

/* A job that has only just started has a folder but no records. */
static struct trace *await_trace(const struct reading *reading, const char *path, struct error *error) {
    (void)reading;
    bool has_said = false;
    for (int attempt = 1;; attempt++) {
        struct trace *trace = trace_open(path, error);
        bool is_empty = !trace && exists_in(path, RUN_FILE) && journal_count_processes(path) == 0;
        if (trace || (!is_empty && attempt >= OPENING_ATTEMPTS))
            return trace;
        if (is_empty && !has_said)
            say("waiting for the first records in %s", path);
        has_said |= is_empty;
        attempt = is_empty ? 0 : attempt;
        pause_for(0.1);
    }
}

static int run(const struct invocation *invocation) {
    struct watch self = {.reading.invocation = invocation, .interval_s = 2, .pages_left = NONE, .has_changed = true};
    struct error error;
    bool good = read_analysis_options(&self.reading, &error) &&
                option_choice(invocation, &view_option, &self.shows_summary, &error) &&
                option_seconds(invocation, &interval_option, &self.interval_s, &error) &&
                option_number(invocation, &count_option, 1, INT32_MAX, &self.pages_left, &error) &&
                (self.interval_s >= 0.01 || FAIL(&error, "--interval takes at least 10ms"));
    self.reading.options.follower = self.reading.data = &self;
    self.reading.options.shape.without_tree = self.shows_summary;
    self.reading.options.shape.heeds_visibility = self.shows_summary && !option_value(invocation, &all_option);
    while (good && self.has_changed)
        good = read_whole_trace(&self.reading, invocation->operands[0], await_trace, show_trace, &error);
    return !good ? report(&error) : self.has_failed ? STATUS_FAILURE : STATUS_SUCCESS;
}

const struct command watch_command = {
    .name = "watch",
    .purpose = "the tree or summary of a running job, refreshed",
    .operand = "TRACE",
    .description =
        "Shows a job's call tree or summary while it runs. It reads only what is new, and writes nothing into the\n"
        "folder. Its pages count waiting as part of comm. When the job ends, it shows the final figures and stops.",
    .examples = "  spur watch run.spur\n"
                "  spur watch run.spur --view summary --sort self --interval 10",
    .options = {&view_option, &interval_option, &count_option, TEXT_OPTIONS, RANK_OPTIONS, SHAPE_OPTIONS,
                &per_rank_option, &jobs_option},
    .run = run,
};
