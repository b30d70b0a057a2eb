/* `analyze` draws what needs the replay. Samples and steps have passes of their own. */
#include "analyzer/illustrate.h"

#include <stdlib.h>

#include "analyzer/passes/marks.h"
#include "analyzer/passes/steps.h"
#include "analyzer/sampling.h"
#include "analyzer/windows.h"
#include "formats/base/must.h"

/* They are the largest of the whole run. The page picks those among them that are largest in the steps. */
enum { STEP_EVENTS = 12 };

static void add_flame(struct flame *flame, const struct samples *samples, const struct sample_table *table,
                      size_t most_frames) {
    struct call_tree tree = call_tree_of_samples(samples, table, 1);
    if (table == &samples->all)
        flame_init(flame, &tree, METRIC_SAMPLES, 1, most_frames);
    else
        flame_add_rank(flame, &tree);
    free(tree.nodes);
}

static bool draw_samples(const struct trace *trace, unsigned jobs, struct result *result, struct pictures *pictures,
                         struct error *error) {
    bool *singles = must_allocate(result->trace_rank_count, sizeof *singles);
    for (size_t i = 0; i < pictures->single_places.count; i++)
        singles[result->rank_numbers[pictures->single_places.items[i]]] = true;
    struct sample_query query = {SAMPLES_BY_PATH, .per_rank = true, .only_ranks = singles};
    struct samples samples;
    bool good = analyze_samples(trace, &query, jobs, result, &samples, error);
    /* Each frame may bring an event. */
    size_t most_frames = earlier(MOST_FRAMES, MOST_FLAME_VALUES / 2 / later(pictures->single_places.count, 1));
    if (good)
        add_flame(&pictures->sampled, &samples, &samples.all, most_frames);
    for (size_t i = 0; good && i < samples.parts.count; i++)
        add_flame(&pictures->sampled, &samples, &samples.parts.items[i], most_frames);
    samples_free(&samples);
    free(singles);
    return good;
}

/* Those that are selected, and that lie wholly in the window of the first selected rank. */
static bool draw_steps(const struct trace *trace, unsigned jobs, const struct result *result, struct pictures *pictures,
                       struct error *error) {
    struct result stepped = *result;
    struct selection *selection = &stepped.selection;
    uint64_t first = later(selection->first_step, 1);
    uint64_t last = selection->first_step ? selection->last_step : TO_THE_LAST;
    selection->first_step = 0;
    struct span *windows = selection_windows(selection, trace, jobs, error);
    if (!windows)
        return false;
    struct span window = windows[result->rank_numbers[0]];
    struct marks leader = marks_of_leader(trace, true);
    last = earlier(last, leader.steps.count);
    while (first <= last && leader.steps.items[first - 1].from_ticks < window.from_ticks)
        first++;
    while (first <= last && leader.steps.items[last - 1].to_ticks > window.to_ticks)
        last--;
    selection->first_step = first;
    selection->last_step = last;
    if (first <= last)
        pictures->steps = split_into_steps(trace, &stepped, STEP_EVENTS, jobs);
    marks_free(&leader);
    free(windows);
    return true;
}

bool illustrate(const struct trace *trace, const struct analysis_options *options, struct result *result,
                struct pictures *pictures, struct error *error) {
    struct analysis_options own = *options;
    own.explains = true;
    own.shape = (struct shape){.is_for_reading = true};
    own.pictures = pictures;
    return analyze(trace, &own, result, error) &&
           (!result->has_samples || draw_samples(trace, own.jobs, result, pictures, error)) &&
           (definitions_find_known(&trace->definitions, KNOWN_STEP) == NONE ||
            draw_steps(trace, own.jobs, result, pictures, error));
}
