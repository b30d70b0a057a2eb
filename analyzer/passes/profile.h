/* Sums one rank's contexts into the rows of the call tree and of the table. */
#pragma once

#include "analyzer/replay/contexts.h"
#include "analyzer/replay/settings.h"
#include "analyzer/result/rows.h"

#define WHOLE_RUN_NAME "Total"
#define NO_CALLER_NAME "(top level)"

/* Which rows are wanted. Each is NONE for all. */
struct focus {
    uint32_t stage;      /* the other stages are summed in one row */
    uint32_t callers;    /* an event: the rows are then its callers, each with the event's figures under that caller */
    bool *callees;       /* the same for functions, in the tree alone: by function, whether it is one. Or NULL */
    bool without_events; /* the table has only the whole run */
    bool without_tree;   /* as in struct shape */
    bool with_functions; /* between the events and the calls of the tree */
};

/* Which rows of all ranks' table are shown. */
struct table_cut {
    const struct rows *all;
    const bool *shown;
};

/* With a cut, an event that is hidden leaves out what it did inside another hidden one of its stage, so that those rows
 * can be added up. */
void profile_rows(const struct vocabulary *vocabulary, const struct contexts *contexts, const struct settings *settings,
                  struct focus focus, const struct table_cut *cut, struct rank_rows *tree, struct rank_rows *table);
