/* Turns OTF2's calling contexts and interrupt generators into the model's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/otf2/stored_definitions.h"

enum { MOST_IDENTITY_BYTES = 256 };

/* Regions of one name and description are one function. */
static uint32_t function_of(struct definitions *definitions, const struct stored_definitions *stored,
                            struct names *known, const struct stored_region *region) {
    const char *name = stored_text(stored, region->name);
    const char *object = definitions_are_spurs(definitions) ? stored_text(stored, region->description) : "";
    char *key = must_format("%s\n%s", name, object);
    uint32_t index = names_add(known, 0, key);
    must_succeed(index != NONE);
    if (index == definitions->functions.count)
        *MUST_ADD(&definitions->functions) = (struct sampled_function){must_copy(name), must_copy(object), NULL};
    free(key);
    return index;
}

static void apply_property(struct definitions *definitions, const struct stored_definitions *stored,
                           const struct stored_property *property, struct calling_context *context) {
    const char *name = stored_text(stored, property->name);
    char **identity = &definitions->functions.items[context->function].identity;
    if (strcmp(name, INLINED_PROPERTY) == 0)
        context->is_inlined = true;
    else if (strcmp(name, OFFSET_PROPERTY) == 0)
        context->offset = property->value;
    else if (strcmp(name, BUILD_PROPERTY) == 0 && !*identity)
        *identity = must(strndup(stored_text(stored, (uint32_t)property->value), MOST_IDENTITY_BYTES));
}

/* OTF2 has a parent defined before its children, so one that is not counts as none. */
static void add_contexts(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    struct id_map *indexes = &archive->indexes[ID_CONTEXT];
    struct id_map lines = {0};
    struct names known = {0};
    struct map functions = {0};
    struct id_map regions = {0};
    for (uint32_t i = 0; stored->contexts.count > 0 && i < stored->regions.count; i++)
        id_map_put(&regions, stored->regions.items[i].id, i);
    for (uint32_t i = 0; i < stored->lines.count; i++) {
        const struct stored_line *line = &stored->lines.items[i];
        id_map_put(&lines, line->id, i);
        *MUST_ADD(&definitions->lines) = (struct source_line){must_copy(stored_text(stored, line->file)), line->number};
    }
    for (size_t i = 0; i < stored->contexts.count; i++) {
        const struct stored_context *context = &stored->contexts.items[i];
        uint32_t region = id_map_get(&regions, context->region);
        if (region == NONE)
            continue;
        if (map_get(&functions, region) == NONE)
            must_succeed(
                map_put(&functions, region, function_of(definitions, stored, &known, &stored->regions.items[region])));
        *MUST_ADD(&definitions->contexts) =
            (struct calling_context){id_map_get(indexes, context->parent), map_get(&functions, region),
                                     id_map_get(&lines, context->line), false, 0};
        *MUST_ADD(&archive->context_regions) = id_map_get(&archive->indexes[ID_REGION], context->region);
        id_map_put(indexes, context->id, (uint32_t)definitions->contexts.count - 1);
    }
    for (size_t i = 0; i < stored->context_properties.count; i++) {
        uint32_t index = id_map_get(indexes, stored->context_properties.items[i].owner);
        if (index != NONE)
            apply_property(definitions, stored, &stored->context_properties.items[i],
                           &definitions->contexts.items[index]);
    }
    id_map_free(&regions);
    id_map_free(&lines);
    names_free(&known);
    map_free(&functions);
}

static void add_sources(struct archive *archive, const struct stored_definitions *stored) {
    for (uint32_t i = 0; i < stored->generators.count; i++) {
        const struct stored_generator *generator = &stored->generators.items[i];
        long double period = (long double)generator->period * powl(generator->is_binary ? 2 : 10, generator->exponent) *
                             (generator->counts_time ? 1e9L : 1);
        id_map_put(&archive->indexes[ID_GENERATOR], generator->id, i);
        *MUST_ADD(&archive->trace.definitions.sources) =
            (struct sample_source){must_copy(stored_text(stored, generator->name)),
                                   period < 1e18L ? (uint64_t)roundl(period) : 0, generator->counts_time};
    }
}

void read_sample_definitions(struct archive *archive, const struct stored_definitions *stored) {
    struct definitions *definitions = &archive->trace.definitions;
    add_contexts(archive, stored);
    add_sources(archive, stored);
    struct map threads = {0};
    for (uint32_t i = 0; stored->generators.count > 0 && i < definitions->locations.count; i++)
        if (definitions->locations.items[i].kind == LOCATION_THREAD)
            must_succeed(map_put(&threads, definitions->locations.items[i].id, i));
    for (uint32_t i = 0; i < definitions->locations.count; i++) {
        struct location *location = &definitions->locations.items[i];
        if (location->kind == LOCATION_SAMPLES)
            location->sampled =
                map_get(&threads, stored->locations.items[id_map_get(&stored->location_places, location->id)].sampled);
    }
    map_free(&threads);
}
