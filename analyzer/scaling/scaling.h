/* Runs of one program on different numbers of cores, and the code that does not speed up with them. docs/scaling.md
 * defines each figure. */
#pragma once

#include "analyzer/output/documents.h"

enum scaled_kind { SCALED_CODE, SCALED_SITE, SCALED_KIND_COUNT };

/* Of one function or call site in one run. */
struct scaled_time {
    uint32_t name;
    double time_s, margin_s;
};

struct scaling_run {
    const char *path; /* borrowed */
    char *program;
    uint32_t rank_count, core_count;
    bool is_complete;
    double duration_s, time_s, useful_s; /* the last is summed over cores */
    double factors[FACTOR_COUNT];
    VECTOR(struct scaled_time) times;
    VECTOR(struct scaling_warning {
        const char *code;
        char *message;
    }) warnings;
};

/* One function or call site in all runs. */
struct scaled_row {
    const char *name;
    double *times_s;                  /* by run */
    double ideal_s, lost_s, margin_s; /* in the last */
};

/* All zeroes is empty, and strong scaling. */
struct scaling {
    bool is_weak;
    VECTOR(struct scaling_run) runs; /* once finished, the fewest cores first */
    struct names names;              /* their kinds are those above */
    struct scaled_rows {
        VECTOR(struct scaled_row) list; /* those that lose time, the most first */
    } rows[SCALED_KIND_COUNT];
    VECTOR(char *) sentences;
};

/* The result has an explanation and its code, and is not cut. Nothing of it is kept. */
void scaling_add(struct scaling *self, const char *path, const struct result *result,
                 const struct definitions *definitions);

/* Fails unless the runs differ in their cores. */
bool scaling_finish(struct scaling *self, struct error *error);
void scaling_free(struct scaling *self);

/* X(name, key, heading): what a run has beside POP's factors. All but the first are shares. */
#define SCALING_MEASURES(X)                                                                                            \
    X(SPEED_UP, "speed_up", "speed-up")                                                                                \
    X(SCALING, "scaling_efficiency", "scaling")                                                                        \
    X(GLOBAL, "global", "global")                                                                                      \
    X(COMPUTATION, "computation", "computation")

enum scaling_measure {
#define X(name, key, heading) SCALING_##name,
    SCALING_MEASURES(X)
#undef X
};

double scaling_measure(const struct scaling *self, const struct scaling_run *run, enum scaling_measure measure);

bool scaling_has_threads(const struct scaling *self);

/* tables.c. The context of each declaration is a view. */

struct scaling_view {
    const struct scaling *scaling;
    size_t most_rows; /* of each kind, in text and on the page */
    bool wide;
};

/* One of the tables that text and the page have. */
struct scaling_table {
    const char *title, *order;
    struct result_table table;
};

enum { MOST_SCALING_TABLES = 5 };

/* Gives their number. */
size_t scaling_tables(const struct scaling_view *view, struct scaling_table *tables);

void scaling_document(struct scan *scan);
void render_scaling(FILE *out, enum output_format format, const struct scaling_view *view);

/* The legend's lines, each a label and a text. It ends with NULLs. */
extern const char *const scaling_legend[][2];

/* page.c */
void render_scaling_page(FILE *out, const struct scaling_view *view);
