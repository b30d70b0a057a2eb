/* speedscope's own format. Each view is a "sampled" profile, whose samples are the call paths. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/export/export.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/model/version.h"

/* What rounding leaves of a total less its children. */
#define NEGLIGIBLE 1e-4

/* Flops and samples are plain numbers to speedscope, so the profile's name has the unit too. */
static const char *unit_of(enum metric metric) {
    return metric == METRIC_BYTES || metric == METRIC_COLLECTIVE_BYTES ? "bytes"
           : metric == METRIC_TIME || metric == METRIC_SYNC            ? "nanoseconds"
                                                                       : "none";
}

static void write_stack(struct json *json, struct names *frames, const struct profile_view *view, uint32_t node) {
    size_t length = 0;
    uint32_t *path = call_tree_path(view->tree, node, &length);
    json_open(json, NULL, '[');
    for (size_t depth = 0; depth < length + (node == 0); depth++) {
        const struct call_node *step = node == 0 ? NULL : &view->tree->nodes[path[depth]];
        char *name = must_format("%s%s", step ? step->name : OUTSIDE_NAME,
                                 step && step->kind == REGION_FUNCTION ? ESTIMATE_MARK : "");
        uint32_t frame = names_add(frames, step && step->kind == REGION_STAGE, name);
        free(name);
        must_succeed(frame != NONE);
        json_whole(json, NULL, frame);
    }
    json_close(json, ']');
    free(path);
}

static void write_profile(struct json *json, struct names *frames, const struct result *result,
                          const struct profile_view *view) {
    char *ranks = profile_ranks_text(result, view);
    char *name = must_format("%s, %s", metrics[view->metric].title, ranks);
    json_open(json, NULL, '{');
    json_string(json, "type", "sampled");
    json_string(json, "name", name);
    json_string(json, "unit", unit_of(view->metric));
    json_open(json, "samples", '[');
    for (uint32_t i = 0; i < view->tree->count; i++)
        if (profile_self(view, i, view->metric) > NEGLIGIBLE)
            write_stack(json, frames, view, i);
    json_close(json, ']');
    double sum = 0;
    json_open(json, "weights", '[');
    for (uint32_t i = 0; i < view->tree->count; i++) {
        double weight = profile_self(view, i, view->metric);
        if (weight > NEGLIGIBLE) {
            json_number(json, NULL, weight);
            sum += weight;
        }
    }
    json_close(json, ']');
    json_whole(json, "startValue", 0);
    json_number(json, "endValue", sum);
    json_close(json, '}');
    free(name);
    free(ranks);
}

void export_speedscope(FILE *out, const struct result *result, const struct profile_view *views, size_t count) {
    struct json json = {.out = out};
    struct names frames = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&json, "exporter", "spur " SPUR_VERSION);
    json_harmless(&json, "name", result->command ? result->command : "spur");
    json_whole(&json, "activeProfileIndex", 0);
    json_open(&json, "profiles", '[');
    for (size_t i = 0; i < count; i++)
        write_profile(&json, &frames, result, &views[i]);
    json_close(&json, ']');
    json_open(&json, "shared", '{');
    json_open(&json, "frames", '[');
    for (size_t i = 0; i < frames.list.count; i++) {
        json_open(&json, NULL, '{');
        json_harmless(&json, "name", frames.list.items[i].bytes);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    json_close(&json, '}');
    fputc('\n', out);
    names_free(&frames);
}
