/* spur/analyze.h, as look-ups in a result's table. */
#include <math.h>
#include <spur/analyze.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/analyze.h"
#include "analyzer/api/resources.h"
#include "analyzer/result/measures.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"
#include "formats/journal/folder.h"
#include "formats/trace/open.h"

enum { LIST_COUNT = SPUR_WARNINGS + 1 };

struct item {
    char *name;
    struct label label;
};

struct list {
    VECTOR(struct item) items;
};

struct spur_profile {
    struct result result;
    struct list lists[LIST_COUNT];
    struct map rows; /* by the ids of stage and event. A stage's own has NONE for the event */
};

static void add_item(spur_profile *profile, spur_list list, const char *name, struct label label) {
    *MUST_ADD(&profile->lists[list].items) = (struct item){must_copy(name), label};
}

static int compare_items(const void *left, const void *right) {
    return COMPARE(((const struct item *)left)->label.id, ((const struct item *)right)->label.id);
}

static void list_rows(spur_profile *profile) {
    const struct rows *table = &profile->result.threads.table;
    struct map listed = {0};
    for (uint32_t i = 1; i < table->list.count; i++) {
        const struct row *row = &table->list.items[i];
        bool is_stage = row->depth == 1;
        uint64_t key =
            is_stage ? pair_key(row->label.id, NONE) : pair_key(table->list.items[row->parent].label.id, row->label.id);
        must_succeed(map_put(&profile->rows, key, i));
        if (map_get(&listed, pair_key(is_stage, row->label.id)) == NONE)
            add_item(profile, is_stage ? SPUR_STAGES : SPUR_EVENTS, row->name, row->label);
        must_succeed(map_put(&listed, pair_key(is_stage, row->label.id), i));
    }
    map_free(&listed);
    for (int list = SPUR_STAGES; list <= SPUR_EVENTS; list++)
        sort_items(profile->lists[list].items.items, profile->lists[list].items.count, sizeof(struct item),
                   compare_items);
}

static void list_counters_and_warnings(spur_profile *profile) {
    const struct extras *extras = &profile->result.extras;
    for (size_t i = extras->first_own; i < extras->list.count; i++) {
        add_item(profile, SPUR_COUNTERS, extras->list.items[i].name, (struct label){0});
        add_item(profile, SPUR_COUNTER_UNITS, extras->list.items[i].unit, (struct label){0});
    }
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (profile->result.findings.of[kind].count > 0)
            *MUST_ADD(&profile->lists[SPUR_WARNINGS].items) =
                (struct item){.name = result_warning(&profile->result, kind)};
}

struct opening {
    const char *path;
    spur_profile *profile; /* NULL on failure */
    struct error error;
};

static void read_profile(struct opening *self) {
    struct analysis_options options = {
        .jobs = available_cores(), .memory_bytes = USUAL_MEMORY_BYTES, .per_rank = true, .shape.without_tree = true};
    spur_profile *profile = must_allocate(1, sizeof *profile);
    struct trace *trace = trace_open(self->path, &self->error);
    bool good = trace && analyze(trace, &options, &profile->result, &self->error);
    if (trace)
        trace->close(trace);
    if (!good) {
        spur_profile_close(profile);
        return;
    }
    list_rows(profile);
    list_counters_and_warnings(profile);
    self->profile = profile;
}

/* A seal takes a journal's files from under its reader. */
static void open_profile(void *argument) {
    struct opening *self = argument;
    bool had_archive = exists_in(self->path, ANCHOR_FILE);
    read_profile(self);
    if (had_archive || !exists_in(self->path, ANCHOR_FILE))
        return;
    spur_profile_close(self->profile);
    self->profile = NULL;
    read_profile(self);
}

spur_profile *spur_profile_open(const char *path, char *message, size_t message_size) {
    struct opening self = {path, NULL, {"the path of the trace is NULL"}};
    const char *shortage = path ? run_or_give_back(open_profile, &self) : NULL;
    if (shortage)
        error_set(&self.error, "cannot analyse %s: %s", path, shortage);
    if (message)
        (void)snprintf(message, message_size, "%s", self.profile ? "" : self.error.message);
    return self.profile;
}

void spur_profile_close(spur_profile *profile) {
    if (!profile)
        return;
    for (struct list *list = profile->lists; list < profile->lists + LIST_COUNT; list++) {
        for (size_t i = 0; i < list->items.count; i++)
            free(list->items.items[i].name);
        free(list->items.items);
    }
    map_free(&profile->rows);
    result_free(&profile->result);
    free(profile);
}

int spur_profile_is_complete(const spur_profile *profile) {
    return profile && findings_leave_complete(&profile->result.findings);
}

int spur_profile_rank_count(const spur_profile *profile) {
    return profile ? (int)profile->result.rank_count : 0;
}

int spur_profile_count(const spur_profile *profile, spur_list list) {
    return profile && (unsigned)list < LIST_COUNT ? (int)profile->lists[list].items.count : 0;
}

static const struct item *item_at(const spur_profile *profile, spur_list list, int index) {
    return index >= 0 && index < spur_profile_count(profile, list) ? &profile->lists[list].items.items[index] : NULL;
}

const char *spur_profile_name(const spur_profile *profile, spur_list list, int index) {
    const struct item *item = item_at(profile, list, index);
    return item ? item->name : NULL;
}

int spur_profile_find(const spur_profile *profile, spur_list list, const char *name) {
    for (int i = 0; name && i < spur_profile_count(profile, list); i++)
        if (strcmp(profile->lists[list].items.items[i].name, name) == 0)
            return i;
    return -1;
}

/* Gives the event or stage, or NULL for a bad index. The view has no row if the event is not in the stage. */
static const struct item *find_view(const spur_profile *profile, int stage, int event, int rank, struct view *view) {
    const struct item *in = item_at(profile, SPUR_STAGES, stage);
    const struct item *subject = event == SPUR_WHOLE_STAGE ? in : item_at(profile, SPUR_EVENTS, event);
    if (!in || !subject || rank < 0 || rank >= spur_profile_rank_count(profile))
        return NULL;
    const struct rows *table = &profile->result.threads.table;
    uint32_t row = map_get(&profile->rows, pair_key(in->label.id, subject == in ? NONE : subject->label.id));
    *view = (struct view){&profile->result, table, row == NONE ? NULL : &table->list.items[row], (uint32_t)rank};
    return subject;
}

static double quantity(struct view view, enum quantity wanted) {
    return view_quantity(view, wanted, OVER_RANKS_SUM);
}

static double known(struct view view, enum known_counter wanted) {
    double value = view_known(view, wanted, OVER_RANKS_SUM);
    return isnan(value) ? 0 : value;
}

static spur_perf_info info_of(struct view view) {
    spur_perf_info info = {.depth = (int)view_extra(view, RECURSION_EXTRA, OVER_RANKS_MAX),
                           .count = (int64_t)quantity(view, QUANTITY_CALLS),
                           .time = quantity(view, QUANTITY_TIME),
                           .time2 = quantity(view, QUANTITY_TIME2),
                           .flops = quantity(view, QUANTITY_FLOPS),
                           .flops2 = quantity(view, QUANTITY_FLOPS2),
                           .sync_time = quantity(view, QUANTITY_SYNC),
                           .compute_time = quantity(view, QUANTITY_COMPUTE),
                           .comm_time = quantity(view, QUANTITY_COMM),
                           .mpi_other_time = quantity(view, QUANTITY_MPI_OTHER),
                           .num_messages = quantity(view, QUANTITY_SENDS) + quantity(view, QUANTITY_RECVS),
                           .message_length =
                               quantity(view, QUANTITY_BYTES_SENT) + quantity(view, QUANTITY_BYTES_RECEIVED),
                           .num_reductions = quantity(view, QUANTITY_REDUCTIONS),
                           .petsc_messages = known(view, KNOWN_PETSC_MESSAGES),
                           .petsc_message_length = known(view, KNOWN_PETSC_MESSAGE_BYTES),
                           .petsc_reductions = known(view, KNOWN_PETSC_REDUCTIONS),
                           .mem_increase = known(view, KNOWN_MEM_INCREASE),
                           .malloc_space = known(view, KNOWN_MALLOC_SPACE),
                           .malloc_increase = known(view, KNOWN_MALLOC_INCREASE),
                           .malloc_increase_event = known(view, KNOWN_MALLOC_PEAK),
                           .cpu_to_gpu_count = known(view, KNOWN_CPU_TO_GPU_COUNT),
                           .gpu_to_cpu_count = known(view, KNOWN_GPU_TO_CPU_COUNT),
                           .cpu_to_gpu_size = known(view, KNOWN_CPU_TO_GPU_BYTES),
                           .gpu_to_cpu_size = known(view, KNOWN_GPU_TO_CPU_BYTES),
                           .gpu_flops = known(view, KNOWN_GPU_FLOPS),
                           .gpu_time = known(view, KNOWN_GPU_TIME),
                           .collective_bytes = quantity(view, QUANTITY_COLLECTIVE_BYTES),
                           .idle_time = quantity(view, QUANTITY_IDLE),
                           .io_time = quantity(view, QUANTITY_IO),
                           .bytes_read = quantity(view, QUANTITY_BYTES_READ),
                           .bytes_written = quantity(view, QUANTITY_BYTES_WRITTEN)};
    for (int field = 0; field < SETTINGS_PER_EVENT; field++) {
        info.dof[field] = known(view, KNOWN_DOF0 + field);
        info.errors[field] = known(view, KNOWN_ERROR0 + field);
    }
    return info;
}

int spur_profile_get_sized(const spur_profile *profile, int stage, int event, int rank, spur_perf_info *info,
                           size_t info_size) {
    struct view view;
    const struct item *subject = find_view(profile, stage, event, rank, &view);
    if (!subject || !info)
        return -1;
    spur_perf_info found = view.row ? info_of(view) : (spur_perf_info){0};
    found.id = (int)subject->label.id;
    found.active = !subject->label.is_paused;
    found.visible = !subject->label.is_hidden;
    memset(info, 0, info_size);
    memcpy(info, &found, info_size < sizeof found ? info_size : sizeof found);
    return 0;
}

int spur_profile_get_counter(const spur_profile *profile, int stage, int event, int rank, int counter, double *amount) {
    struct view view;
    if (!find_view(profile, stage, event, rank, &view) || !item_at(profile, SPUR_COUNTERS, counter) || !amount)
        return -1;
    *amount = view.row ? view_extra(view, profile->result.extras.first_own + (uint32_t)counter, OVER_RANKS_SUM) : 0;
    return 0;
}
