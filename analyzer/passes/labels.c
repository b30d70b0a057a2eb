/* Ids count in the order of registration: stages, and events with those of MPI and threads after them. */
#include "analyzer/passes/labels.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* An archive has a region for the program, which its journal lacks. It must not move the others. What is lost was never
 * registered, and gets no round. */
static int round_of(const struct region *region) {
    return strcmp(region->name, LOST_NAME) == 0 ? 3 : region->is_artificial ? 2 : region->kind >= REGION_MPI;
}

void labels_init(struct labels *labels, const struct vocabulary *vocabulary) {
    labels->of_event = must_allocate(vocabulary->events.list.count, sizeof(struct label));
    labels->of_stage = must_allocate(vocabulary->stages.list.count, sizeof(struct label));
    for (uint32_t stage = 0; stage < vocabulary->stages.list.count; stage++)
        labels->of_stage[stage] = (struct label){.has_id = true, .id = stage};
    uint32_t next_id = 0;
    for (int round = 0; round <= 2; round++) {
        for (size_t i = 0; i < vocabulary->definitions->regions.count; i++) {
            const struct region_meaning *meaning = &vocabulary->regions[i];
            struct label *label = &labels->of_event[meaning->event];
            if (!label->has_id && round_of(&vocabulary->definitions->regions.items[i]) == round)
                *label = (struct label){.has_id = true, .id = meaning->stage != NONE ? meaning->stage : next_id++};
        }
    }
}

void labels_add(struct labels *labels, const struct vocabulary *vocabulary, const struct settings *settings) {
    for (size_t i = 0; i < settings->list.count; i++) {
        const struct setting *setting = &settings->list.items[i];
        const struct region_meaning *meaning = &vocabulary->regions[setting->region];
        struct label *label = &labels->of_event[meaning->event];
        label->is_hidden |= setting->what == KNOWN_VISIBLE && setting->value == 0;
        label->is_paused |= setting->what == KNOWN_ACTIVE && setting->value == 0;
        if (meaning->stage != NONE)
            labels->of_stage[meaning->stage] = *label;
    }
}

void labels_apply(const struct labels *labels, const struct vocabulary *vocabulary, struct rows *rows, bool is_table) {
    for (struct row *row = rows->list.items; row < rows->list.items + rows->list.count; row++) {
        bool is_stage = is_table && row->depth == 1;
        if (row->depth > 0 && row->key < (is_stage ? vocabulary->stages.list.count : vocabulary->events.list.count))
            row->label = (is_stage ? labels->of_stage : labels->of_event)[row->key];
    }
}

void labels_free(struct labels *labels) {
    free(labels->of_event);
    free(labels->of_stage);
}
