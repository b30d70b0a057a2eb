/* Code, calls and ranks as findings name them, and the rows of the tables that have their figures. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/advice/rules.h"
#include "analyzer/selection.h"
#include "formats/base/must.h"
#include "formats/symbols/readable.h"

enum { LONG_NAME_BYTES = 60 };

/* A template's name may fill the screen. */
static const char *without_arguments(struct advisor *self, const char *name) {
    return strlen(name) <= LONG_NAME_BYTES ? name
                                           : phrase(&self->writer, must(readable_without_template_arguments(name)));
}

static const char *shortened(struct advisor *self, const char *name) {
    enum { MOST_BYTES = 100, KEPT_BYTES = 46 };
    name = without_arguments(self, name);
    size_t length = strlen(name);
    return length <= MOST_BYTES ? name : PHRASE(self, "%.*s...%s", KEPT_BYTES, name, name + length - KEPT_BYTES);
}

/* Without a template's arguments, unless it would then mean more. */
static const char *typed_name(struct advisor *self, const char *name) {
    const char *brief = without_arguments(self, name);
    if (strcmp(brief, name) == 0)
        return name;
    const struct vocabulary *vocabulary = self->scripts->replay->vocabulary;
    struct target one = target_of_name(vocabulary, name, true);
    struct target other = target_of_name(vocabulary, brief, true);
    bool is_same = one.event == other.event && one.functions && other.functions &&
                   memcmp(one.functions, other.functions, vocabulary->definitions->functions.count) == 0;
    free(one.functions);
    free(other.functions);
    return is_same ? brief : name;
}

static const char *frame_text(struct advisor *self, uint32_t frame, bool with_line) {
    return phrase(&self->writer, code_text(&self->result->code, frame, with_line));
}

const char *use_name(struct advisor *self, const struct use *use) {
    return !use->is_event           ? typed_name(self, frame_text(self, use->frame, false))
           : use->path == ROOT_PATH ? NULL
                                    : path_at(self, use->path)->name;
}

/* A function of a stripped file gets its nearest caller that has a name. */
const char *use_text(struct advisor *self, const struct use *use) {
    if (use->is_event)
        return use->path == ROOT_PATH ? "code outside all events"
                                      : PHRASE(self, "`%s`", shortened(self, path_at(self, use->path)->name));
    const char *name = shortened(self, frame_text(self, use->frame, use->is_sampled));
    const struct code *code = &self->result->code;
    uint32_t named = use->frame;
    while (named != NONE && strstr(code->names[code_function(code, named)], OFFSET_MARK))
        named = code->frames.items[named].caller;
    name = named == use->frame || named == NONE
               ? name
               : PHRASE(self, "%s (under %s)", name, shortened(self, frame_text(self, named, false)));
    return use->is_sampled ? name : PHRASE(self, "the code between the calls under %s", name);
}

const char *call_text(struct advisor *self, uint32_t path, uint32_t frame) {
    const char *call = path_at(self, path)->name;
    return frame == NONE || call[0] == '!'
               ? PHRASE(self, "`%s`", shortened(self, call))
               : PHRASE(self, "%s from %s", call,
                        shortened(self, frame_text(self, code_user(&self->result->code, frame), true)));
}

const char *ranks_text(struct advisor *self, const struct rank_list *ranks) {
    return phrase(&self->writer, rank_list_text(ranks));
}

void locate(struct advisor *self, struct candidate *candidate, const struct use *use) {
    struct advised_change *finding = &candidate->finding;
    finding->frame = use->frame;
    finding->has_line = use->is_sampled;
    finding->event = use->is_event && use->path != ROOT_PATH ? must_copy(path_at(self, use->path)->name) : NULL;
    /* That of one thread, as if all that run it had the same. */
    finding->margin_ticks = use->is_sampled ? sampling_margin_ticks(self->scripts, use->ticks) *
                                                  sqrt((double)use->most_ticks / (double)use->ticks)
                                            : 0;
    copy_ranks(candidate, &use->ranks);
}

struct target target_of_name(const struct vocabulary *vocabulary, const char *name, bool is_self) {
    struct target target = {OWN_WORK, .is_self = is_self};
    struct error unused;
    selection_code(name, vocabulary, vocabulary->code, &target.event, &target.functions, &unused);
    target.kinds = ++target.event || target.functions ? target.kinds : 0;
    return target;
}

const struct code_row *row_of_use(const struct advisor *self, const struct use *use) {
    const struct code *code = &self->result->code;
    const struct code_table *table = &self->result->code_tables.of[BY_FUNCTION];
    for (const struct code_row *row = table->rows.items; !use->is_event && row < table->rows.items + table->rows.count;
         row++)
        if (code_function(code, row->frame) == code_function(code, use->frame) && (row->samples > 0) == use->is_sampled)
            return row;
    return NULL;
}

const struct entry_of_time *largest_wait(const struct advisor *self, unsigned wanted) {
    const struct entries *waits = &self->result->explanation->waits;
    for (size_t i = 0; i < waits->list.count; i++)
        if (wanted >> waits->list.items[i].pattern & 1)
            return &waits->list.items[i];
    return NULL;
}

double most_waited_ticks(const struct advisor *self, unsigned wanted) {
    double ticks = 0;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        ticks += wanted >> pattern & 1 ? (double)self->result->patterns[pattern].max.whole : 0;
    return ticks;
}
