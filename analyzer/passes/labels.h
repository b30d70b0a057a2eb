/* What a row says of its event or stage as such, whatever the rank: its id, and whether it is visible and active. */
#pragma once

#include "analyzer/replay/settings.h"
#include "analyzer/replay/vocabulary.h"
#include "analyzer/result/rows.h"

struct labels {
    struct label *of_event, *of_stage;
};

void labels_init(struct labels *labels, const struct vocabulary *vocabulary);

/* One rank that hid or paused something is enough. */
void labels_add(struct labels *labels, const struct vocabulary *vocabulary, const struct settings *settings);

void labels_apply(const struct labels *labels, const struct vocabulary *vocabulary, struct rows *rows, bool is_table);
void labels_free(struct labels *labels);
