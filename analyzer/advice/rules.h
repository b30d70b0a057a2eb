/* A rule looks at the result's tables, and proposes findings with the changes that would mend them. All changes are
 * then predicted together, and advice.c keeps the findings that are worth it. */
#pragma once

#include "analyzer/advice/advice.h"
#include "analyzer/result/phrases.h"

/* A finding saves at least this share of the run, and one that is only a bound the second. */
#define LEAST_SHARE 0.02
#define LEAST_BOUND_SHARE 0.05

enum standing {
    STANDS_ALONE,
    IS_BOUND,   /* its saving is hardly within reach, so it does not put hot code in the shade */
    IS_PROFILE, /* it only says where the time goes */
    IS_PART,    /* one function's imbalance */
    IS_WHOLE,   /* that of all in its family */
    ENDS_RUN,   /* nothing else matters until it is mended */
};

enum { FAMILY_OF_RANKS };

struct candidate {
    struct advised_change finding;
    struct scenario scenario;
    bool has_saving; /* already, without a scenario */
    enum standing standing;
    uint32_t family; /* of a part or a whole: FAMILY_OF_RANKS, or a number for one parallel region */

    bool needs_cores;                /* a job without enough of them would show the same */
    char *other_text, *other_advice; /* in the place of the finding's, if it saves more than this: */
    double usual_saving_ticks;
};

struct advisor {
    struct writer writer;
    const struct result *result;
    struct scripts *scripts;
    const struct steps *steps;
    double run_ticks; /* of what is selected */
    struct uses code; /* of all compute */
    VECTOR(struct candidate) candidates;
};

#define PHRASE(self, ...) phrase(&(self)->writer, must_format(__VA_ARGS__))

/* Whether so many ticks of one thread are worth a prediction. */
static inline bool is_worthwhile(const struct advisor *self, double ticks) {
    return ticks > 0 && ticks >= LEAST_SHARE * self->run_ticks;
}

static inline const struct path *path_at(const struct advisor *self, uint32_t path) {
    return &self->scripts->paths->list.items[path];
}

/* On a thread with samples, time without any is not the code's. */
static inline bool is_blocked(const struct advisor *self, const struct use *use) {
    return !use->is_sampled && self->result->has_samples;
}

/* It takes the text, and is valid until the next. `command` is spur's that shows the detail. */
struct candidate *propose(struct advisor *self, enum advice_kind kind, char *text, const char *advice,
                          const char *change, const char *command);

void add_change(struct candidate *candidate, struct target target, double factor);
void add_balancing(struct candidate *candidate, struct target target, unsigned among);

/* Among ranks or among threads, with the command that predicts the same. Without a name, all compute is balanced. */
void balance_by_name(struct advisor *self, struct candidate *candidate, const char *name, bool is_self, unsigned among);

void copy_ranks(struct candidate *candidate, const struct rank_list *ranks);

/* naming.c. All text lasts as long as the advisor. */

/* As a user would type it; NULL for the time outside all events whose code is not known. */
const char *use_name(struct advisor *self, const struct use *use);

/* In a sentence: "relax (heat.c:12)". */
const char *use_text(struct advisor *self, const struct use *use);

/* "MPI_Wait from exchange (halo.c:40)" */
const char *call_text(struct advisor *self, uint32_t path, uint32_t frame);

const char *ranks_text(struct advisor *self, const struct rank_list *ranks);

/* Gives the finding the use's code and margin. */
void locate(struct advisor *self, struct candidate *candidate, const struct use *use);

/* The same as that of `spur predict`. The name must mean something. */
struct target target_of_name(const struct vocabulary *vocabulary, const char *name, bool is_self);

/* The use's row in the table of functions, or NULL. */
const struct code_row *row_of_use(const struct advisor *self, const struct use *use);

/* The largest wait of those patterns, a bit for each; or NULL. */
const struct entry_of_time *largest_wait(const struct advisor *self, unsigned wanted);

/* The most that a rank waited in those patterns, or more. */
double most_waited_ticks(const struct advisor *self, unsigned wanted);

#define PATTERN_BIT(name) (1U << PATTERN_##name)

/* rank_rules.c */
void find_rank_imbalance(struct advisor *self);
void find_chains(struct advisor *self);
void find_failed_overlap(struct advisor *self);
void find_transfers(struct advisor *self);

/* thread_rules.c */
void find_thread_imbalance(struct advisor *self);
void find_serial_code(struct advisor *self);
void find_locks(struct advisor *self);
void find_runtime_cost(struct advisor *self);

/* run_rules.c */
void find_hang(struct advisor *self);
void find_lack_of_cores(struct advisor *self);
void find_io(struct advisor *self);
void find_start_up(struct advisor *self);
void find_imports(struct advisor *self);
void find_drift(struct advisor *self);
void find_hot_code(struct advisor *self);
void find_blocked_time(struct advisor *self);

/* unseen.c */
void find_blind_spots(const struct scripts *scripts, struct result *result);
