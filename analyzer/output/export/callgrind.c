/* Callgrind's format. It knows functions and calls between them, but no paths: readers add up the lines of a function.
 * So each level of a recursion is a function of its own, as in Valgrind, and no time is counted twice. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/export/export.h"
#include "analyzer/output/text.h"
#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/model/version.h"

struct costs {
    double of[METRIC_COUNT];
};

struct graph {
    FILE *out;
    const struct profile_view *view;
    enum metric columns[METRIC_COUNT];
    size_t column_count;
    struct names functions;
};

static const char *const event_names[METRIC_COUNT] = {
    [METRIC_TIME] = "Time_ns",          [METRIC_SYNC] = "Sync_ns",
    [METRIC_FLOPS] = "Flops",           [METRIC_BYTES] = "Bytes_sent",
    [METRIC_SAMPLES] = "Samples",       [METRIC_COMPUTE] = "Compute_ns",
    [METRIC_COMM] = "Comm_ns",          [METRIC_MPI_OTHER] = "MPI_other_ns",
    [METRIC_IDLE] = "Idle_ns",          [METRIC_IO] = "IO_ns",
    [METRIC_BYTES_READ] = "Bytes_read", [METRIC_BYTES_WRITTEN] = "Bytes_written",
    [METRIC_SENDS] = "Sends",           [METRIC_COLLECTIVE_BYTES] = "Collective_bytes"};

static void choose_columns(struct graph *self) {
    static const enum metric order[] = {
        METRIC_TIME, METRIC_COMPUTE,    METRIC_COMM,         METRIC_SYNC,  METRIC_MPI_OTHER,
        METRIC_IDLE, METRIC_FLOPS,      METRIC_SENDS,        METRIC_BYTES, METRIC_COLLECTIVE_BYTES,
        METRIC_IO,   METRIC_BYTES_READ, METRIC_BYTES_WRITTEN};
    self->columns[self->column_count++] = self->view->metric;
    for (size_t i = 0; i < LENGTH(order); i++)
        if (order[i] != self->view->metric && self->view->tree->nodes[0].total[order[i]] > 0)
            self->columns[self->column_count++] = order[i];
}

static void write_header(const struct graph *self, const struct result *result) {
    char *ranks = profile_ranks_text(result, self->view);
    fputs("# callgrind format\nversion: 1\ncreator: spur " SPUR_VERSION "\ncmd: ", self->out);
    text_write(self->out, result->command ? result->command : "(not known)");
    fprintf(self->out, "\ndesc: Ranks: %s\ndesc: Calls: %s\npositions: line\n", ranks,
            self->view->metric == METRIC_SAMPLES ? "not known from samples; each call path counts as 1"
            : self->view->is_sum                 ? "exact, but at least 1 for each call path"
                                                 : "rounded, and at least 1 for each call path");
    for (size_t i = 0; i < self->column_count; i++)
        fprintf(self->out, "event: %s : %s (%s), %s\n", event_names[self->columns[i]], metrics[self->columns[i]].title,
                metrics[self->columns[i]].unit, ranks);
    fputs("events:", self->out);
    for (size_t i = 0; i < self->column_count; i++)
        fprintf(self->out, " %s", event_names[self->columns[i]]);
    fputc('\n', self->out);
    free(ranks);
}

/* An apostrophe before a last number would read as a level of recursion. The caller frees it. */
static char *function_name(const char *name) {
    char *harmless = text_harmless(*name ? name : "\"\"");
    const char *mark = strrchr(harmless, '\'');
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")])
        return harmless;
    char *escaped = must_format("%.*s\\x27%s", (int)(mark - harmless), harmless, mark + 1);
    free(harmless);
    return escaped;
}

/* A name always follows its number, so one that starts with a bracket is not taken for a number itself. */
static void write_function(struct graph *self, const char *key, uint32_t index) {
    const struct call_node *node = &self->view->tree->nodes[index];
    char *harmless = function_name(node->name);
    char level[16] = "";
    if (node->recursion > 0)
        (void)snprintf(level, sizeof level, "'%" PRIu32, node->recursion + 1);
    char *name = index == 0 ? must_copy("(whole run)")
                            : must_format("%s%s%s", harmless,
                                          node->kind == REGION_STAGE      ? " (stage)"
                                          : node->kind == REGION_FUNCTION ? ESTIMATE_MARK
                                                                          : "",
                                          level);
    size_t known = self->functions.list.count;
    uint32_t number = names_add(&self->functions, 0, name);
    must_succeed(number != NONE);
    fprintf(self->out, "%s=(%" PRIu32 ")%s%s\n", key, number + 1, number < known ? "" : " ",
            number < known ? "" : name);
    free(name);
    free(harmless);
}

static void write_costs(const struct graph *self, const char *start, const struct costs *costs) {
    fputs(start, self->out);
    for (size_t i = 0; i < self->column_count; i++)
        fprintf(self->out, " %.0f", costs->of[self->columns[i]]);
    fputc('\n', self->out);
}

static struct costs own_costs(const struct profile_view *view, size_t node) {
    struct costs costs;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        costs.of[metric] = round(profile_self(view, node, metric));
    return costs;
}

/* They are sums of the rounded costs, so that the file agrees with itself. */
static struct costs *inclusive_costs(const struct profile_view *view) {
    struct costs *all = must_allocate(view->tree->count, sizeof *all);
    for (size_t i = view->tree->count; i-- > 0;) {
        struct costs own = own_costs(view, i);
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            all[i].of[metric] += own.of[metric];
            if (i > 0)
                all[view->tree->nodes[i].parent].of[metric] += all[i].of[metric];
        }
    }
    return all;
}

void export_callgrind(FILE *out, const struct result *result, const struct profile_view *view) {
    const struct call_tree *tree = view->tree;
    struct graph self = {.out = out, .view = view};
    struct costs *inclusive = inclusive_costs(view);
    choose_columns(&self);
    write_header(&self, result);
    write_costs(&self, "summary:", &inclusive[0]);
    fputs("\nfl=???\n", out);
    for (uint32_t i = 0; i < tree->count; i++) {
        if (i > 0) {
            write_function(&self, "fn", tree->nodes[i].parent);
            write_function(&self, "cfn", i);
            /* Readers take the cost after no calls for the caller's own. */
            fprintf(out, "calls=%.0f 0\n",
                    fmax(round(tree->nodes[i].calls / (view->is_sum ? 1 : tree->rank_count)), 1));
            write_costs(&self, "0", &inclusive[i]);
        }
        struct costs own = own_costs(view, i);
        write_function(&self, "fn", i);
        write_costs(&self, "0", &own);
        fputc('\n', out);
    }
    names_free(&self.functions);
    free(inclusive);
}
