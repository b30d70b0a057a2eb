/* spur export */
#include "tools/cli/commands/export.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/clocks/corrected.h"
#include "analyzer/output/export/export.h"
#include "analyzer/output/text.h"
#include "analyzer/passes/passes.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/trace/remove.h"
#include "formats/trace/rewrite.h"
#include "tools/cli/result_file.h"

enum format { TO_OTF2, TO_FOLDED, TO_SPEEDSCOPE, TO_PERFETTO, TO_CALLGRIND };
enum combining { COMBINE_MEAN, COMBINE_SUM, COMBINE_AS_USUAL };

static const struct command_option kind_option = {"to", 0, "otf2|folded|speedscope|perfetto|callgrind", "the format"};
static const struct command_option output_option = {"output", 'o', "PATH",
                                                    "a folder for otf2, and else a file, or - for stdout"};
static const struct command_option compress_option = {"compress", 'z', NULL,
                                                      "otf2: compress it, as `spur record` does"};
static const struct command_option metric_option = {"metric", 0, METRIC_CHOICES,
                                                    "what a profile shows (default: time)"};
static const struct command_option combine_option = {"combine", 0, "mean|sum",
                                                     "how a profile combines ranks (default: mean; samples: sum)"};
static const struct command_option each_rank_option = {"per-rank", 0, NULL, "speedscope: add a profile for each rank"};

static const char *const viewers[] = {[TO_FOLDED] = "flamegraph.pl or speedscope",
                                      [TO_SPEEDSCOPE] = "speedscope",
                                      [TO_CALLGRIND] = "KCachegrind or callgrind_annotate"};

/* Here --to names the format. With a time it still ends the window, as in the other commands. */
static const struct command_option *divert(const struct command_option *option, const char *value) {
    return option == &kind_option && *value && strchr("0123456789.", *value) ? &until_option : option;
}

static bool options_suit(const struct invocation *invocation, enum format format, struct error *error) {
    static const struct {
        const struct command_option *option;
        unsigned formats;
        const char *names;
    } owners[] = {
        {&compress_option, 1 << TO_OTF2, "otf2"},
        {&each_rank_option, 1 << TO_SPEEDSCOPE, "speedscope; elsewhere choose one rank with --ranks"},
        {&metric_option, 1 << TO_FOLDED | 1 << TO_SPEEDSCOPE | 1 << TO_CALLGRIND, "folded, speedscope and callgrind"},
        {&no_functions_option, 1 << TO_FOLDED | 1 << TO_SPEEDSCOPE | 1 << TO_CALLGRIND,
         "folded, speedscope and callgrind"},
        {&combine_option, 1 << TO_FOLDED | 1 << TO_SPEEDSCOPE | 1 << TO_CALLGRIND, "folded, speedscope and callgrind"},
    };
    for (size_t i = 0; i < LENGTH(owners); i++)
        if (option_value(invocation, owners[i].option) && !(owners[i].formats >> format & 1))
            return FAIL(error, "--%s is only for %s", owners[i].option->name, owners[i].names);
    return true;
}

bool selects_a_part(const struct reading *reading) {
    const struct selection *selection = &reading->options.selection;
    return selection->ranks || selection->stage || selection->from_s > 0 || selection->to_s > 0 ||
           selection->first_step || selection->snapshot;
}

static bool is_same_file(const char *left, const char *right) {
    struct stat a;
    struct stat b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Whether it is, or would be, in the folder that has the trace's events. */
static bool lies_in_source(const struct trace *trace, const char *folder) {
    char *file = trace->location_file(trace, 0);
    char *events =
        trace->format == TRACE_JOURNAL ? must_format("%s/" JOURNAL_FOLDER, trace->path) : must_copy(dirname(file));
    char *copy = must_copy(folder);
    bool found = false;
    for (char *at = copy; !(found = is_same_file(at, events)) && strchr(at + 1, '/');)
        at = dirname(at);
    free(copy);
    free(events);
    free(file);
    return found;
}

static bool may_use_folder(const struct trace *trace, const char *folder, bool force, struct error *error) {
    char *anchor = must_format("%s/" ANCHOR_FILE, folder);
    char *events = must_format("%s/" ARCHIVE_NAME, folder);
    bool is_source =
        is_same_file(trace->path, anchor) || is_same_file(trace->path, folder) || lies_in_source(trace, events);
    free(anchor);
    free(events);
    if (is_source || exists_in(folder, RUN_FILE))
        return FAIL(error, "%s holds %s. Export to another folder", folder,
                    is_source ? "this very trace" : "a journal");
    if (!names_are_not_the_users(folder, true, error)) {
        error_advise(error, "Export to another folder");
        return false;
    }
    /* An export that was killed leaves one of these, and no anchor. */
    if ((exists_in(folder, SEALING_FOLDER) || exists_in(folder, ANCHOR_DRAFT)) && !exists_in(folder, ANCHOR_FILE))
        return true;
    return force ||
           (!exists_in(folder, ANCHOR_FILE) && !exists_in(folder, ARCHIVE_NAME ".def") &&
            !exists_in(folder, ARCHIVE_NAME "/0.def")) ||
           FAIL(error, "%s already holds a trace. Choose another folder, or add --force to replace it", folder);
}

static void note_what_is_left_out(const struct excerpt *excerpt) {
    if (excerpt->crossing_messages + excerpt->crossing_collectives > 0)
        say("note: %" PRIu64 " message%s and %" PRIu64
            " collective%s lie only partly in the selected time, and are left "
            "out. Their calls stay",
            excerpt->crossing_messages, plural(excerpt->crossing_messages), excerpt->crossing_collectives,
            plural(excerpt->crossing_collectives));
    if (excerpt->foreign_records > 0)
        say("warning: %" PRIu64 " records are of kinds that spur cannot cut, and are left out. An export of the whole "
            "trace keeps them, with --no-clock-repair if its clocks need a repair",
            excerpt->foreign_records);
}

/* The selected part, with the times that the other commands show. */
struct part_to_export {
    struct host_clocks clocks;
    struct trace *corrected;
    struct excerpt *excerpt;
};

static bool may_need_repair(const struct reading *reading) {
    struct host_clocks clocks = clocks_of_hosts(&reading->trace->definitions);
    bool has_hosts = clocks.hosts.count > 0;
    clocks_free(&clocks);
    return has_hosts && !reading->options.without_repair;
}

/* They are all zeroes where the analysis fails, as for a trace that passes one of its limits. */
static struct host_clocks repair_clocks(const struct reading *reading) {
    struct analysis_options options = {.jobs = reading->options.jobs,
                                       .memory_bytes = reading->options.memory_bytes,
                                       .without_callers = true,
                                       .without_waits = true};
    struct result result;
    struct error ignored;
    struct host_clocks clocks = {0};
    if (analyze(reading->trace, &options, &result, &ignored)) {
        clocks = result.clocks;
        result.clocks = (struct host_clocks){0};
    }
    result_free(&result);
    return clocks;
}

static void close_part(struct part_to_export *self, struct reading *reading) {
    if (self->excerpt)
        self->excerpt->trace.close(&self->excerpt->trace);
    if (self->corrected)
        self->corrected->close(self->corrected);
    if (self->excerpt && self->clocks.is_assessed)
        result_take_clocks(&reading->result, &self->clocks);
    clocks_free(&self->clocks);
}

/* Close it even if this fails. Unless it has its clocks already, the cut's own analysis shows whether it needs them. */
static bool open_part(struct part_to_export *self, struct reading *reading, bool has_arrows, struct error *error) {
    const struct trace *trace = reading->trace;
    if (self->clocks.hosts.count == 0) {
        self->excerpt = excerpt_open(trace, &reading->options, has_arrows, &reading->result, error);
        if (!self->excerpt || !may_need_repair(reading) ||
            (violations_count(reading->result.clocks.before) == 0 && !trace->definitions.wall_clock_only))
            return self->excerpt;
        self->clocks = repair_clocks(reading);
        if (!clocks_are_corrected(&self->clocks))
            return true;
        self->excerpt->trace.close(&self->excerpt->trace);
        result_free(&reading->result);
    }
    self->corrected = corrected_trace_open(trace, &self->clocks);
    return (self->excerpt = excerpt_open(self->corrected, &reading->options, has_arrows, &reading->result, error));
}

/* It takes over the clocks, which may be all zeroes. */
static bool export_part(struct reading *reading, struct host_clocks clocks, const char *folder,
                        const struct seal_options *options, struct error *error) {
    struct part_to_export part = {.clocks = clocks};
    bool good = open_part(&part, reading, false, error) && rewrite_trace(&part.excerpt->trace, folder, options, error);
    if (good)
        note_what_is_left_out(part.excerpt);
    const struct result *result = &reading->result;
    if (good && result->rank_count + result->helpers.count < result->trace_rank_count)
        say("note: the part has no messages with the other ranks, and no waits for them. Viewers show its ranks' old "
            "numbers, but spur counts them from 0");
    close_part(&part, reading);
    return good;
}

bool needs_clock_repair(const struct reading *reading) {
    struct host_clocks clocks = may_need_repair(reading) ? repair_clocks(reading) : (struct host_clocks){0};
    bool needs = clocks_are_corrected(&clocks);
    clocks_free(&clocks);
    return needs;
}

enum condition condition_of(const struct reading *reading) {
    struct census census;
    take_census(reading->trace, reading->options.jobs, &census);
    free(census.by_location);
    return census.damages > 0 || reading->trace->definitions.flaws.count > 0 ? CONDITION_DAMAGED
           : census.by_kind[RECORD_CUT] > 0                                  ? CONDITION_CUT
                                                                             : CONDITION_WHOLE;
}

/* Unless its times change, it is copied, so that records which spur does not know survive. A journal's archive is
 * written anew in any case. */
static bool export_whole(struct reading *reading, const char *folder, const struct seal_options *options,
                         struct error *error) {
    struct host_clocks clocks = may_need_repair(reading) ? repair_clocks(reading) : (struct host_clocks){0};
    if (clocks_are_corrected(&clocks))
        return export_part(reading, clocks, folder, options, error);
    clocks_free(&clocks);
    enum condition condition = condition_of(reading);
    if (condition == CONDITION_DAMAGED && reading->trace->format != TRACE_JOURNAL)
        return export_part(reading, clocks, folder, options, error);
    if (!copy_trace(reading->trace, folder, options, error))
        return false;
    /* Only for its warnings. The copy is good even if the trace passes a limit of the analysis. */
    struct error ignored;
    if (condition != CONDITION_WHOLE)
        analyze_reading(reading, &ignored);
    return true;
}

bool export_archive(struct reading *reading, const char *folder, bool plain, struct error *error) {
    const struct trace *trace = reading->trace;
    struct seal_options options = {.plain = plain, .jobs = reading->options.jobs};
    if (!may_use_folder(trace, folder, option_value(reading->invocation, &force_option), error))
        return false;
    bool good = selects_a_part(reading) || trace->open_stored_cursor
                    ? export_part(reading, (struct host_clocks){0}, folder, &options, error)
                    : export_whole(reading, folder, &options, error);
    if (confirm_reading(reading, error))
        return good;
    struct error ignored;
    if (good)
        remove_archive(folder, &ignored);
    return false;
}

static bool write_archive(struct reading *reading, const char *folder, struct error *error) {
    bool plain = !option_value(reading->invocation, &compress_option);
    if (strcmp(folder, "-") == 0)
        return FAIL(error, "an OTF2 archive is a folder, and cannot go to stdout. Give -o its name");
    if (!export_archive(reading, folder, plain, error))
        return false;
    say("wrote %s/" ANCHOR_FILE " (%s). Open it %s", folder,
        format_number((double)tree_bytes(folder), STYLE_BYTES).text,
        plain ? "in Vampir or ViTE" : "with spur, or with `spur view`");
    return true;
}

static bool write_perfetto(struct reading *reading, const char *path, struct error *error) {
    struct part_to_export part = {0};
    struct result_file file;
    bool good = open_part(&part, reading, true, error);
    good = confirm_reading(reading, error) && good && result_file_open(&file, path, error);
    if (good) {
        export_perfetto(file.out, &reading->result, part.excerpt);
        good = !file.temporary || confirm_reading(reading, error);
        if (good)
            good = result_file_close(&file, error);
        else
            result_file_discard(&file);
    }
    if (good)
        note_what_is_left_out(part.excerpt);
    close_part(&part, reading);
    if (good)
        result_file_announce(path, "Open it in Perfetto");
    return good;
}

/* speedscope's file holds every metric that the trace has. The other profiles hold one tree. */
struct exporting {
    struct reading *reading;
    int metric, combining;
    struct samples samples;
    struct call_tree events, sampled;
    struct call_tree *own; /* by place, with --per-rank */
    VECTOR(struct profile_view) views;
};

static void add_view(struct exporting *self, enum metric metric) {
    const struct call_tree *tree = metric == METRIC_SAMPLES ? &self->sampled : &self->events;
    bool is_sum = self->combining == COMBINE_AS_USUAL ? metric == METRIC_SAMPLES : self->combining == COMBINE_SUM;
    if (tree->count > 0 && tree->nodes[0].total[metric] > 0)
        *MUST_ADD(&self->views) = (struct profile_view){tree, metric, is_sum, NONE};
}

static void add_each_rank(struct exporting *self) {
    const struct result *result = &self->reading->result;
    self->own = must_allocate(result->rank_count, sizeof *self->own);
    for (uint32_t place = 0; place < result->rank_count; place++) {
        self->own[place] = self->metric == METRIC_SAMPLES
                               ? call_tree_of_samples(&self->samples, &self->samples.parts.items[place], 1)
                               : call_tree_of_result(result, place);
        *MUST_ADD(&self->views) =
            (struct profile_view){&self->own[place], self->metric, true, result->rank_numbers[place]};
    }
}

static bool find_views(struct exporting *self, bool wants_all, struct error *error) {
    struct reading *reading = self->reading;
    bool each_rank = option_value(reading->invocation, &each_rank_option);
    reading->options.per_rank = each_rank && self->metric != METRIC_SAMPLES;
    reading->options.selection.needs_detail = self->metric == METRIC_SYNC;
    self->samples.query =
        (struct sample_query){SAMPLES_BY_PATH, .per_rank = each_rank && self->metric == METRIC_SAMPLES};
    if (self->metric == METRIC_SAMPLES || (wants_all && definitions_have_samples(&reading->trace->definitions)))
        reading->options.samples = &self->samples;
    if (!analyze_reading(reading, error))
        return false;
    self->events = call_tree_of_result(&reading->result, NONE);
    if (reading->options.samples)
        self->sampled = call_tree_of_samples(&self->samples, &self->samples.all, reading->result.rank_count);
    add_view(self, self->metric);
    if (self->views.count == 0)
        return FAIL(error, "%s has no %s%s, so the profile would be empty. Choose another --metric%s",
                    reading->trace->path, metrics[self->metric].key,
                    result_is_selection(&reading->result) ? " in the selected part" : "",
                    result_is_selection(&reading->result) ? ", or another part" : "");
    for (int metric = 0; wants_all && metric < CHOOSABLE_METRICS; metric++)
        if (metric != self->metric)
            add_view(self, metric);
    if (each_rank)
        add_each_rank(self);
    return true;
}

static bool write_views(const struct exporting *self, enum format format, const char *path, struct error *error) {
    const struct result *result = &self->reading->result;
    const struct profile_view *first = self->views.items;
    struct result_file file;
    if (!result_file_open(&file, path, error))
        return false;
    if (format == TO_FOLDED)
        export_folded(file.out, first);
    else if (format == TO_SPEEDSCOPE)
        export_speedscope(file.out, result, first, self->views.count);
    else
        export_callgrind(file.out, result, first);
    if (!result_file_close(&file, error))
        return false;
    char *ranks = profile_ranks_text(result, first);
    char *advice = must_format("It shows %s (%s), %s. Open it with %s", metrics[first->metric].key,
                               metrics[first->metric].unit, ranks, viewers[format]);
    result_file_announce(path, advice);
    free(advice);
    free(ranks);
    return true;
}

static bool write_profile(struct reading *reading, enum format format, const char *path, struct error *error) {
    struct exporting self = {reading, METRIC_TIME, .combining = COMBINE_AS_USUAL};
    bool good = choose_functions(reading, true, error) &&
                option_choice(reading->invocation, &metric_option, &self.metric, error) &&
                option_choice(reading->invocation, &combine_option, &self.combining, error) &&
                find_views(&self, format == TO_SPEEDSCOPE, error) && write_views(&self, format, path, error);
    for (uint32_t place = 0; self.own && place < reading->result.rank_count; place++)
        free(self.own[place].nodes);
    samples_free(&self.samples);
    void *all[] = {self.own, self.events.nodes, self.sampled.nodes, self.views.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return good;
}

static bool show(struct reading *reading, struct error *error) {
    const char *path = option_value(reading->invocation, &output_option);
    int format = TO_OTF2;
    option_choice(reading->invocation, &kind_option, &format, error);
    if (format != TO_OTF2 && !result_file_check(path, option_value(reading->invocation, &force_option), true, error))
        return false;
    switch ((enum format)format) {
    case TO_OTF2:
        return write_archive(reading, path, error);
    case TO_PERFETTO:
        return write_perfetto(reading, path, error);
    case TO_FOLDED:
    case TO_SPEEDSCOPE:
    case TO_CALLGRIND:
        return write_profile(reading, format, path, error);
    }
    __builtin_unreachable();
}

static bool prepare(struct invocation *invocation, struct error *error) {
    const char *path = option_value(invocation, &output_option);
    int format = -1;
    return option_choice(invocation, &kind_option, &format, error) &&
           ((format >= 0 && path && *path) ||
            FAIL(error, "`spur export` needs --to and -o, as in `spur export run.spur --to otf2 -o plain`")) &&
           options_suit(invocation, format, error);
}

const struct command export_command = {
    .name = "export",
    .purpose = "write a trace in a form that other tools open",
    .operand = "TRACE",
    .description = "Writes a trace, or a part of it, for another tool. TRACE stays as it is.\n\n"
                   "  otf2        an archive, PATH/traces.otf2, for Vampir, ViTE and otf2-print\n"
                   "  perfetto    a timeline with messages and counters, for Perfetto\n"
                   "  speedscope  flame graphs of every metric that the trace has\n"
                   "  folded      the stacks that flamegraph.pl reads. Times are in nanoseconds\n"
                   "  callgrind   costs and call counts, for KCachegrind and callgrind_annotate\n\n"
                   "The last three have the program's functions, marked \"(est.)\": their time outside MPI calls comes "
                   "from samples.",
    .examples = "  spur export run.spur --to otf2 -o plain && vampir plain/traces.otf2\n"
                "  spur export run.spur --to otf2 --ranks 0-15 --from 10 --until 12 -o part\n"
                "  spur export run.spur --to perfetto --steps 100:110 -o steps.json\n"
                "  spur export run.spur --to folded --metric sync -o - | flamegraph.pl --countname ns > sync.svg",
    .options = {&kind_option, &output_option, &compress_option, &metric_option, &combine_option, &each_rank_option,
                &no_functions_option, &symbols_option, &stage_option, RANK_OPTIONS, &from_option, &until_option,
                &steps_option, &snapshot_option, &force_option, &no_clock_repair_option, &jobs_option, &memory_option},
    .divert = divert,
    .prepare = prepare,
    .run = read_trace,
    .show = show,
};
