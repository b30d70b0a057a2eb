/* The rules for what any run may lose, whether it is parallel or not. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/advice/rules.h"
#include "formats/base/must.h"
#include "formats/base/shell.h"

enum { MOST_FILE_GROUPS = 2, MOST_HOT_USES = 3, FEWEST_STEPS = 10 };

/* Late steps are slower if they take so many times as long as the early ones. */
#define SLOWER_RATIO 1.2

static void add_all_ranks(const struct advisor *self, struct candidate *candidate) {
    uint32_t count = self->result->rank_count;
    copy_ranks(candidate, &(struct rank_list){{self->result->rank_numbers, count, count}});
}

/* Its saving is the time for which it had hung. */
void find_hang(struct advisor *self) {
    struct explanation *explanation = self->writer.explanation;
    const struct endings *endings = &explanation->endings;
    bool is_deadlock = endings->deadlocks.count > 0 || endings->thread_deadlocks.count > 0;
    const struct last_state *last = endings->list.count == 0          ? NULL
                                    : endings->list.items->is_blocked ? endings->list.items
                                                                      : find_long_call(self->result);
    bool sees_end =
        self->result->selection.to_s == 0 || self->result->selection.to_s >= result_duration_s(self->result);
    if (!last || !sees_end || (!is_deadlock && last->shortest_ticks < self->result->ticks_per_second))
        return;
    say_endings(&self->writer);
    char *text = NULL;
    for (size_t i = last->is_blocked ? 0 : 1; i < earlier(explanation->sentences.count, is_deadlock ? 1 : 2); i++)
        must_append(&text, "%s%s", text ? " " : "", explanation->sentences.items[i]);
    struct candidate *candidate = propose(
        self, ADVICE_HANG, text,
        endings->thread_deadlocks.count > 0 ? "Let all threads take their locks in one order."
        : is_deadlock ? "Check that the ranks make their calls in matching order, or post receives before sends."
                      : "Look at what the rank that they wait for, or the call, was doing at the end.",
        "without progress", "waits");
    candidate->has_saving = true;
    candidate->finding.saving_ticks = (double)last->shortest_ticks;
    candidate->finding.frame = code_user(&self->result->code, last->frame);
    candidate->finding.has_line = true;
    candidate->standing =
        is_deadlock || (double)last->shortest_ticks >= NOTABLE_SHARE * self->run_ticks ? ENDS_RUN : STANDS_ALONE;
    copy_ranks(candidate, endings->blocked.ranks.count > 0 ? &endings->blocked : &last->list);
}

void find_lack_of_cores(struct advisor *self) {
    const struct placement *placement = &self->result->placement;
    if (!placement_lacks_cores(placement))
        return;
    const struct placement_finding *found = placement->findings.items;
    struct candidate *candidate = propose(self, ADVICE_PLACEMENT, must_copy(found->text), found->advice,
                                          "if each thread had a core", "placement");
    copy_ranks(candidate, &found->ranks);
    candidate->scenario.has_cores = true;
}

/* The largest that is about those files, or about no particular ones; or NULL. To share slow I/O out saves less than to
 * mend it, so that comes last. */
static const struct io_finding *io_finding_on(const struct advisor *self, uint32_t group) {
    const struct io_tables *io = &self->result->io;
    const struct io_finding *one_writer = NULL;
    for (const struct io_finding *found = io->findings.items; found < io->findings.items + io->findings.count;
         found++) {
        if (group != (found->files.file == UNKNOWN_FILE ? NONE : self->result->files.group_of_file[found->files.file]))
            continue;
        if (found->problem != IO_PROBLEM_ONE_WRITER)
            return found;
        one_writer = one_writer ? one_writer : found;
    }
    return one_writer;
}

/* `row` is that of a group of files, or else the total. */
static void propose_io(struct advisor *self, const struct io_row *row, uint32_t group) {
    struct target target = {IO_WORK, .file_group = group + 1};
    struct uses uses = survey(self->scripts, &target);
    const struct io_finding *found = io_finding_on(self, group);
    bool is_shared = found && found->problem == IO_PROBLEM_ONE_WRITER;
    if (uses.list.count > 0 && is_worthwhile(self, (double)row->over_ranks[IO_FIGURE_TIME].max.whole)) {
        const struct use *use = uses.list.items;
        struct candidate *candidate = propose(
            self, ADVICE_IO,
            found ? must_copy(found->text)
                  : must_format("%s takes %s%s, most of all in %s.", with_file(&self->writer, "I/O", row->files),
                                self->result->rank_count > 1 ? "a max of " : "",
                                seconds_of(&self->writer, (double)row->over_ranks[IO_FIGURE_TIME].max.whole),
                                call_text(self, use->path, use->frame)),
            found ? found->advice : "Read and write less or less often, or on a faster file system.",
            is_shared ? "if all ranks shared it" : "if that I/O took no time", "io");
        locate(self, candidate, use);
        candidate->finding.frame = found && found->frame != NONE ? found->frame : use->frame;
        candidate->finding.has_line = true;
        if (is_shared)
            add_balancing(candidate, target, AMONG_RANKS);
        else
            add_change(candidate, target, INFINITY);
    }
    uses_free(&uses);
}

/* Where no group of files stands out, all are taken together. */
void find_io(struct advisor *self) {
    const struct io_tables *io = &self->result->io;
    const struct io_table *groups = &io->of[IO_BY_GROUP];
    double all_ticks = (double)io_figure(&io->total.sums, IO_FIGURE_TIME);
    if (!is_worthwhile(self, (double)io->total.over_ranks[IO_FIGURE_TIME].max.whole))
        return;
    size_t count = 0;
    for (const struct io_row *row = groups->rows.items;
         count < earlier(groups->rows.count, MOST_FILE_GROUPS) && row->files.file != UNKNOWN_FILE &&
         (double)io_figure(&row->sums, IO_FIGURE_TIME) >= NOTABLE_SHARE * all_ticks;
         row++, count++)
        propose_io(self, row, self->result->files.group_of_file[row->files.file]);
    if (count == 0)
        propose_io(self, &io->total, NONE);
}

/* Every program takes a moment to start, which matters only if it does little else. The time is of all ranks. */
static bool is_long_start(const struct advisor *self, double ticks) {
    const double most_of_run = 0.5;
    return ticks / self->result->rank_count >=
           fmin((double)self->result->ticks_per_second, most_of_run * self->run_ticks);
}

void find_start_up(struct advisor *self) {
    struct target target = {.kinds = WORK_BIT(ACTIVITY_MPI_OTHER)};
    if (!is_long_start(self, (double)self->result->explanation->mpi_other_ticks))
        return;
    struct uses uses = survey(self->scripts, &target);
    if (uses.list.count > 0) {
        const struct use *use = uses.list.items;
        struct candidate *candidate =
            propose(self, ADVICE_STARTUP,
                    must_format("MPI takes long to start and end for a run of this length, most of all in %s.",
                                call_text(self, use->path, use->frame)),
                    "That does not grow with the work, so do more in one run.", "if that took no time", "summary");
        locate(self, candidate, use);
        candidate->finding.has_line = true;
        candidate->standing = IS_BOUND;
        add_change(candidate, target, INFINITY);
    }
    uses_free(&uses);
}

void find_imports(struct advisor *self) {
    struct target target = target_of_name(self->scripts->replay->vocabulary, "_find_and_load", false);
    struct uses uses = target.functions ? survey(self->scripts, &target) : (struct uses){.ticks = 0};
    if (uses.list.count > 0 && is_long_start(self, (double)uses.ticks)) {
        struct candidate *candidate = propose(
            self, ADVICE_STARTUP,
            must_format("Python takes long to import modules, most of all in %s.", use_text(self, uses.list.items)),
            "Import less or later, and keep the packages on each host's own disk.", "if that took no time", "samples");
        locate(self, candidate, uses.list.items);
        candidate->standing = IS_BOUND;
        add_change(candidate, target, INFINITY);
    } else {
        free(target.functions);
    }
    uses_free(&uses);
}

/* Code that runs only at the end lies later than any that grows. */
static const struct use *find_growing_code(const struct advisor *self) {
    const double most_growth = 0.35;
    const struct use *found = NULL;
    for (const struct use *use = self->code.list.items; use < self->code.list.items + self->code.list.count; use++)
        if (use->growth_ticks > (found ? found->growth_ticks : sampling_margin_ticks(self->scripts, use->ticks) / 2) &&
            use->growth_ticks < most_growth * (double)use->ticks)
            found = use;
    return found;
}

/* The ranks are in step, so the saving is the sum of what each step takes more than the early ones. */
void find_drift(struct advisor *self) {
    size_t count = steps_closed_count(self->steps);
    struct drift drift = steps_drift(self->result, self->steps, SERIES_TIME);
    if (count < FEWEST_STEPS || drift.late_s < SLOWER_RATIO * drift.early_s || self->result->selection.stage)
        return;
    const struct use *use = find_growing_code(self);
    double rate = (double)self->result->ticks_per_second;
    struct candidate *candidate = propose(
        self, ADVICE_DRIFT,
        must_format("Steps get slower: the first %zu take a mean of %s, and the last %s%s%s.", drift.step_count,
                    seconds_of(&self->writer, drift.early_s * rate), seconds_of(&self->writer, drift.late_s * rate),
                    use ? ". What grows most is " : "", use ? use_text(self, use) : ""),
        "Look for a list or mesh that grows, a solver that needs more iterations, or a partition that has gone stale.",
        "if all were as fast as the first", "steps");
    if (use)
        locate(self, candidate, use);
    add_all_ranks(self, candidate);
    candidate->has_saving = true;
    candidate->finding.saving_ticks =
        (steps_mean_s(self->result, self->steps, SERIES_TIME, 0, count) - drift.early_s) * (double)count * rate;
}

void find_hot_code(struct advisor *self) {
    size_t count = 0;
    for (const struct use *use = self->code.list.items;
         use < self->code.list.items + self->code.list.count && count < MOST_HOT_USES; use++) {
        const char *name = use_name(self, use);
        if (!name || is_blocked(self, use) || !is_worthwhile(self, (double)use->most_ticks / 2))
            continue;
        const struct code_row *row = row_of_use(self, use);
        const char *share =
            row ? PHRASE(self, "%.1f%%", 100 * (double)row->ticks.sum.whole / self->result->code_tables.all_ticks)
                : "Much";
        const char *ranks = use->ranks.ranks.count < self->result->rank_count
                                ? PHRASE(self, ", on %s", ranks_text(self, &use->ranks))
                                : "";
        struct candidate *candidate = propose(
            self, ADVICE_HOT_CODE, must_format("%s of the time goes to %s%s.", share, use_text(self, use), ranks),
            count++ == 0 ? "Call it less often, or tune it: its algorithm, its memory access, the compiler's options."
                         : "Call it less often, or tune it.",
            "if it were twice as fast", "predict");
        candidate->finding.options =
            must_format("--faster %s --self", phrase(&self->writer, shell_word(PHRASE(self, "%s=2", name))));
        locate(self, candidate, use);
        candidate->finding.margin_ticks /= 2;
        candidate->standing = IS_PROFILE;
        add_change(candidate, target_of_name(self->scripts->replay->vocabulary, name, true), 2);
    }
}

void find_blocked_time(struct advisor *self) {
    const struct placement_finding *found = placement_find(&self->result->placement, PLACEMENT_BLOCKED_COMPUTE);
    struct target target = {WORK_BIT(ACTIVITY_COMPUTE), .lacks_samples = true};
    struct uses uses = found ? survey(self->scripts, &target) : (struct uses){.ticks = 0};
    if (found && uses.list.count > 0) {
        struct candidate *candidate = propose(
            self, ADVICE_BLOCKED, must_format("%s The most lies in %s.", found->text, use_text(self, uses.list.items)),
            found->advice, "if nothing blocked", "placement");
        locate(self, candidate, uses.list.items);
        candidate->standing = IS_PROFILE;
        add_change(candidate, target, INFINITY);
    }
    uses_free(&uses);
}
