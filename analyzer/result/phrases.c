/* Shares, times, call paths and code in words. */
#include "analyzer/result/phrases.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/text.h"

enum { NAMES_IN_A_PATH = 3 };

void writer_free(struct writer *self) {
    for (size_t i = 0; i < self->phrases.count; i++)
        free(self->phrases.items[i]);
    free(self->phrases.items);
}

void add_sentence(struct writer *self, char *sentence) {
    sentence[0] = (char)toupper((unsigned char)sentence[0]);
    if (ends_with(sentence, ","))
        sentence[strlen(sentence) - 1] = '\0';
    must_append(&sentence, ".");
    *MUST_ADD(&self->explanation->sentences) = sentence;
}

const char *phrase(struct writer *self, char *text) {
    return *MUST_ADD(&self->phrases) = text;
}

const char *share_of(struct writer *self, double share) {
    bool has_tenths = share < 0.0995 || (share > 0.995 && share < 0.9995);
    return share < 0.001 ? "under 0.1%" : phrase(self, must_format("%.*f%%", has_tenths, 100 * share));
}

struct rough_text rough_seconds(double seconds) {
    struct rough_text rough;
    (void)snprintf(rough.text, sizeof rough.text, seconds >= 999.5 ? "%.0f s" : "%.3g s", seconds);
    return rough;
}

const char *seconds_of(struct writer *self, double ticks) {
    return phrase(self, must_copy(rough_seconds(result_real_seconds(self->result, ticks)).text));
}

const char *path_of(struct writer *self, uint32_t path) {
    const char *names = phrase(self, path_text(&self->explanation->paths, path, NAMES_IN_A_PATH));
    return path == ROOT_PATH ? "code outside all events" : phrase(self, must_format("`%s`", names));
}

const char *with_file(struct writer *self, const char *text, struct file_choice files) {
    return files.file == UNKNOWN_FILE
               ? text
               : phrase(self, must_format("%s of `%s`", text, files_short_path(&self->result->files, files)));
}

uint64_t culprit_key(const struct code *code, const struct entry_of_time *entry) {
    return pair_key(2 * entry->path + entry->code.is_sampled, code_function(code, entry_frame(entry)));
}

struct culprit find_culprit(const struct result *result, const struct entries *causes, enum level level) {
    const struct code *code = &result->code;
    struct culprit *all = must_allocate(causes->list.count, sizeof *all);
    struct map by_key = {0};
    struct culprit worst = {0};
    for (const struct entry_of_time *cause = causes->list.items; cause < causes->list.items + causes->list.count;
         cause++) {
        if (cause->level != level || (level == LEVEL_RANKS && result->explanation->paths.list.items[cause->path].is_io))
            continue;
        if (map_get(&by_key, culprit_key(code, cause)) == NONE)
            must_succeed(map_put(&by_key, culprit_key(code, cause), (uint32_t)by_key.count));
        struct culprit *own = &all[map_get(&by_key, culprit_key(code, cause))];
        *own = (struct culprit){cause->path, own->rank_count + 1, own->ticks + cause->ticks,
                                own->largest ? own->largest : cause};
        worst = own->ticks > worst.ticks ? *own : worst;
    }
    map_free(&by_key);
    free(all);
    return worst;
}

const char *code_of(struct writer *self, const struct entry_of_time *cause, bool with_line) {
    bool is_call = self->explanation->paths.list.items[cause->path].is_call;
    const char *name = phrase(
        self, code_text(&self->result->code, cause->code.frame, with_line && (cause->code.is_sampled || is_call)));
    if (is_call)
        return phrase(self,
                      must_format("%s, called from %s",
                                  with_file(self, self->explanation->paths.list.items[cause->path].name, cause->files),
                                  name));
    return cause->code.is_sampled
               ? name
               : phrase(self, must_format("the code between the %scalls made under %s",
                                          self->result->has_file_calls ? "recorded " : "MPI ", name));
}
