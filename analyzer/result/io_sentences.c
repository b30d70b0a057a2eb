/* The sentences of `spur waits` on file I/O: the waiting that it causes, and its share of the time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

enum { MOST_NAMED_CALLS = 3 };

static const struct path *path_at(const struct result *result, const struct entry_of_time *entry) {
    return &result->explanation->paths.list.items[entry->path];
}

static bool is_io_cause(const struct result *result, const struct entry_of_time *cause) {
    return cause->level == LEVEL_RANKS && path_at(result, cause)->is_io;
}

static uint32_t group_of(const struct result *result, const struct entry_of_time *entry) {
    return result->files.group_of_file[entry->files.file];
}

/* The function that makes the call, within its event. */
static uint64_t site_of(const struct result *result, const struct entry_of_time *entry) {
    return pair_key(path_at(result, entry)->parent, code_function(&result->code, entry_frame(entry)));
}

/* A checkpoint may be many files, none of which matters much alone. */
struct culprit find_io_culprit(const struct result *result) {
    const struct entries *causes = &result->explanation->causes;
    struct culprit *sites = must_allocate(causes->list.count, sizeof *sites);
    struct map places = {0};
    struct culprit worst = {0};
    for (const struct entry_of_time *cause = causes->list.items; cause < causes->list.items + causes->list.count;
         cause++) {
        if (!is_io_cause(result, cause))
            continue;
        if (map_get(&places, site_of(result, cause)) == NONE)
            must_succeed(map_put(&places, site_of(result, cause), (uint32_t)places.count));
        struct culprit *own = &sites[map_get(&places, site_of(result, cause))];
        own->ticks += cause->ticks;
        own->largest = own->largest ? own->largest : cause;
        worst = own->ticks > worst.ticks ? *own : worst;
    }
    map_free(&places);
    free(sites);
    return worst;
}

/* " in `f` (f.c:3)", with the innermost event where that is another. */
static const char *place_of(struct writer *self, const struct entry_of_time *entry) {
    const struct code *code = &self->result->code;
    uint32_t parent = path_at(self->result, entry)->parent;
    const struct path *around = &self->explanation->paths.list.items[parent];
    bool says_more = around->kind != REGION_OPENMP || !entry->code.is_known;
    const char *event = parent != ROOT_PATH && says_more ? around->name : NULL;
    if (!entry->code.is_known)
        return event ? phrase(self, must_format(" in `%s`", event)) : "";
    const char *function = phrase(self, code_text(code, entry->code.frame, false));
    const char *with_line = phrase(self, code_text(code, entry->code.frame, true));
    if (event && strcmp(event, function) != 0)
        return phrase(self, must_format(" in `%s`, called from %s", event, with_line));
    const char *line = code->frames.items[entry->code.frame].line == NONE ? NULL : strrchr(with_line, '(');
    return line && line > with_line
               ? phrase(self, must_format(" in `%.*s` %s", (int)(line - 1 - with_line), with_line, line))
               : phrase(self, must_format(" in `%s`", function));
}

/* The calls that one rank makes from one function. */
struct io_calls {
    const char *names[MOST_NAMED_CALLS];
    size_t count;
    struct file_choice files; /* of the group with the largest entry */
    bool has_other_files;
    double ticks;
};

static bool is_beside(const struct result *result, const struct entry_of_time *entry,
                      const struct entry_of_time *first) {
    return path_at(result, entry)->is_io && entry->level == first->level && entry->rank == first->rank &&
           site_of(result, entry) == site_of(result, first);
}

/* Of the largest entry and those beside it. A call with little of the time is left out, and so are the other groups of
 * files if they have little together. */
static struct io_calls gather_calls(const struct result *result, const struct entries *entries,
                                    const struct entry_of_time *first) {
    struct io_calls calls = {0};
    double all_ticks = 0;
    double others_ticks = 0;
    const struct entry_of_time *end = entries->list.items + entries->list.count;
    for (const struct entry_of_time *entry = first; entry < end; entry++) {
        all_ticks += is_beside(result, entry, first) ? entry->ticks : 0;
        others_ticks +=
            is_beside(result, entry, first) && group_of(result, entry) != group_of(result, first) ? entry->ticks : 0;
    }
    calls.has_other_files = others_ticks >= NOTABLE_SHARE * all_ticks;
    for (const struct entry_of_time *entry = first; entry < end; entry++) {
        bool is_of_group = group_of(result, entry) == group_of(result, first);
        if (!is_beside(result, entry, first) || (!is_of_group && !calls.has_other_files))
            continue;
        size_t at = 0;
        while (at < calls.count && strcmp(calls.names[at], path_at(result, entry)->name) != 0)
            at++;
        if (at == MOST_NAMED_CALLS || (at == calls.count && entry->ticks < LITTLE_SHARE * first->ticks))
            continue;
        calls.names[at] = path_at(result, entry)->name;
        calls.count += at == calls.count;
        calls.ticks += entry->ticks;
        if (is_of_group)
            file_choice_add(&calls.files, entry->files);
    }
    return calls;
}

/* "write and fsync of `a` in `f`" */
static const char *calls_text(struct writer *self, const struct io_calls *calls, const struct entry_of_time *first) {
    char *names = NULL;
    for (size_t i = 0; i < calls->count; i++)
        must_append(&names, "%s%s", i == 0 ? "" : i + 1 < calls->count ? ", " : " and ", calls->names[i]);
    const char *what = with_file(self, phrase(self, names), calls->files);
    bool says_others = calls->has_other_files && calls->files.file != UNKNOWN_FILE;
    return phrase(self, must_format("%s%s%s", what, says_others ? " and other files" : "", place_of(self, first)));
}

void say_io_cause(struct writer *self, const struct culprit *culprit, double waited_ticks) {
    const struct entries *causes = &self->explanation->causes;
    struct io_calls calls = gather_calls(self->result, causes, culprit->largest);
    double io_ticks = 0;
    for (size_t i = 0; i < causes->list.count; i++)
        io_ticks += is_io_cause(self->result, &causes->list.items[i]) ? causes->list.items[i].ticks : 0;
    SAY(self, "The ranks wait %s%s for rank %" PRIu32 "'s %s", seconds_of(self, calls.ticks),
        self->result->rank_count > 2 ? " in all" : "", culprit->largest->rank,
        calls_text(self, &calls, culprit->largest));
    SAY(self, "File I/O causes %s of the waiting; `spur io` has its sizes and rates, and what to try",
        share_of(self, fmin(io_ticks / waited_ticks, 1)));
    self->has_named_io = true;
}

void say_io_share(struct writer *self) {
    const struct explanation *explanation = self->explanation;
    const struct entries *critical = &explanation->critical_path;
    double working_ticks = (double)(explanation->time_ticks - explanation->idle_ticks - explanation->mpi_other_ticks);
    if (explanation->io_ticks == 0 || (double)explanation->io_ticks < NOTABLE_SHARE * working_ticks)
        return;
    const struct entry_of_time *largest = critical->list.items;
    while (largest < critical->list.items + critical->list.count && !path_at(self->result, largest)->is_io)
        largest++;
    const char *share = share_of(self, (double)explanation->io_ticks / (double)explanation->time_ticks);
    if (self->has_named_io || largest == critical->list.items + critical->list.count) {
        SAY(self, "%s of the time is file I/O", share);
        return;
    }
    struct io_calls calls = gather_calls(self->result, critical, largest);
    SAY(self, "%s of the time is file I/O, and %s of the critical path is the %s", share, seconds_of(self, calls.ticks),
        calls_text(self, &calls, largest));
    SAY(self, "`spur io` has the sizes and rates, and what to try");
}
