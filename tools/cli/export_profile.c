/* speedscope's file holds every metric that the trace has. The others hold one tree. */
#include "tools/cli/export_profile.h"

#include <stdlib.h>

#include "analyzer/output/export/export.h"
#include "analyzer/sampling.h"
#include "formats/base/must.h"
#include "tools/cli/result_file.h"

enum combining { COMBINE_MEAN, COMBINE_SUM, COMBINE_AS_USUAL };

const struct command_option metric_option = {"metric", 0, METRIC_CHOICES, "what a profile shows (default: time)"};
const struct command_option combine_option = {"combine", 0, "mean|sum",
                                              "how a profile combines ranks (default: mean; samples: sum)"};
const struct command_option each_rank_option = {"per-rank", 0, NULL, "speedscope: add a profile for each rank"};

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
    if (!analyze_reading(reading, error))
        return false;
    self->events = call_tree_of_result(&reading->result, NONE);
    if (self->metric == METRIC_SAMPLES || (wants_all && reading->result.has_samples)) {
        struct sample_query query = {SAMPLES_BY_PATH, .per_rank = each_rank && self->metric == METRIC_SAMPLES};
        if (!analyze_samples(reading->trace, &query, reading->options.jobs, &reading->result, &self->samples, error))
            return false;
        self->sampled = call_tree_of_samples(&self->samples, &self->samples.all, reading->result.rank_count);
    }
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

static bool write_views(const struct exporting *self, enum profile_format format, const char *path,
                        struct error *error) {
    const char *viewers = NULL;
    const struct result *result = &self->reading->result;
    const struct profile_view *first = self->views.items;
    struct result_file file;
    if (!result_file_open(&file, path, error))
        return false;
    switch (format) {
    case PROFILE_FOLDED:
        export_folded(file.out, first);
        viewers = "flamegraph.pl or speedscope";
        break;
    case PROFILE_SPEEDSCOPE:
        export_speedscope(file.out, result, first, self->views.count);
        viewers = "speedscope";
        break;
    case PROFILE_CALLGRIND:
        export_callgrind(file.out, result, first);
        viewers = "KCachegrind or callgrind_annotate";
        break;
    }
    if (!result_file_close(&file, error))
        return false;
    char *ranks = profile_ranks_text(result, first);
    char *advice = must_format("It shows %s (%s), %s. Open it with %s", metrics[first->metric].key,
                               metrics[first->metric].unit, ranks, viewers);
    result_file_announce(path, advice);
    free(advice);
    free(ranks);
    return true;
}

bool export_profile(struct reading *reading, enum profile_format format, const char *path, struct error *error) {
    struct exporting self = {reading, METRIC_TIME, .combining = COMBINE_AS_USUAL};
    bool good = option_choice(reading->invocation, &metric_option, &self.metric, error) &&
                option_choice(reading->invocation, &combine_option, &self.combining, error) &&
                find_views(&self, format == PROFILE_SPEEDSCOPE, error) && write_views(&self, format, path, error);
    for (uint32_t place = 0; self.own && place < reading->result.rank_count; place++)
        free(self.own[place].nodes);
    samples_free(&self.samples);
    void *all[] = {self.own, self.events.nodes, self.sampled.nodes, self.views.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return good;
}
