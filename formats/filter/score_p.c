/* Reads Score-P's filter files: words between white space, # before a comment, and a backslash before a blank or a #
 * that belongs to a pattern. As in Score-P, the last block may lack its end. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/filter/filter.h"

enum { LARGEST_FILE_BYTES = 1 << 28, SHOWN_BYTES = 80 };

static const struct {
    const char *begin, *end;
} blocks[] = {[RULES_OF_FILES] = {"SCOREP_FILE_NAMES_BEGIN", "SCOREP_FILE_NAMES_END"},
              [RULES_OF_NAMES] = {"SCOREP_REGION_NAMES_BEGIN", "SCOREP_REGION_NAMES_END"}};

struct parser {
    struct filter *filter;
    const char *at, *end;
    size_t line;
    const char *word;
    size_t length;
    bool starts_line;
    int block; /* an `enum rule_list`, or -1 */
    bool has_rule;
    struct filter_rule rule;
};

static size_t prefix_length(const struct parser *self, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(self->end - self->at) >= length && memcmp(self->at, prefix, length) == 0 ? length : 0;
}

static size_t line_end_length(const struct parser *self) {
    return prefix_length(self, "\r\n") ? 2 : prefix_length(self, "\n") + prefix_length(self, "\r");
}

static size_t blank_length(const struct parser *self) {
    return filter_blank_length(self->at, self->end);
}

static bool next_word(struct parser *self) {
    self->starts_line = !self->word;
    for (bool in_comment = false; self->at < self->end;) {
        in_comment |= *self->at == '#';
        if (line_end_length(self)) {
            self->at += line_end_length(self);
            self->line++;
            self->starts_line = true;
            in_comment = false;
        } else if (in_comment || blank_length(self)) {
            self->at += in_comment ? 1 : blank_length(self);
        } else {
            break;
        }
    }
    self->word = self->at;
    while (self->at < self->end && *self->at != '#' && !blank_length(self) && !line_end_length(self))
        if (*self->at++ == '\\' && self->at < self->end && !line_end_length(self))
            self->at++;
    self->length = (size_t)(self->at - self->word);
    return self->length > 0;
}

static bool is_word(const struct parser *self, const char *keyword) {
    return self->length == strlen(keyword) && memcmp(self->word, keyword, self->length) == 0;
}

/* Score-P takes a mistyped keyword for a pattern, and then does the opposite of what was meant. */
static bool is_mistyped(const struct parser *self, const char *keyword) {
    size_t length = strlen(keyword);
    const char *word = self->word;
    if (!self->starts_line || self->length + 1 < length || self->length > length + 1)
        return false;
    if (self->length >= length && strncasecmp(word, keyword, length) == 0)
        return self->length == length || word[length] == ':' || word[length] == '=' || word[length] == 'S';
    size_t same = 0;
    size_t shorter = self->length < length ? self->length : length;
    while (same < shorter && word[same] == keyword[same])
        same++;
    for (size_t back = 1; same < shorter && word[self->length - back] == keyword[length - back]; back++)
        same++;
    return same + (self->length == length ? 2 : self->length < length) >= length;
}

static bool ends_in_backslash(const struct parser *self) {
    size_t count = 0;
    while (count < self->length && self->word[self->length - 1 - count] == '\\')
        count++;
    return count % 2 == 1;
}

static bool open_block(struct parser *self, struct error *error) {
    for (int block = 0; block < (int)LENGTH(blocks); block++)
        if (is_word(self, blocks[block].begin))
            self->block = block;
    self->has_rule = false;
    return self->block >= 0 || FAIL(error, "stands outside a block. Begin one with %s or %s",
                                    blocks[RULES_OF_NAMES].begin, blocks[RULES_OF_FILES].begin);
}

static bool take_word(struct parser *self, struct error *error) {
    if (self->block < 0)
        return open_block(self, error);
    if (is_word(self, blocks[self->block].end)) {
        self->block = -1;
    } else if (is_word(self, "INCLUDE") || is_word(self, "EXCLUDE")) {
        self->rule = (struct filter_rule){.excludes = is_word(self, "EXCLUDE")};
        self->has_rule = true;
    } else if (self->length > strlen("SCOREP_") && memcmp(self->word, "SCOREP_", strlen("SCOREP_")) == 0 &&
               memmem(self->word, self->length, "_NAME", strlen("_NAME"))) {
        return FAIL(error, "stands in a block that is not closed. That ends with %s", blocks[self->block].end);
    } else if (!self->has_rule) {
        return FAIL(error, "belongs to no rule. Put INCLUDE or EXCLUDE, in capitals, before the patterns");
    } else if (is_word(self, "MANGLED") || is_word(self, "DEMANGLED")) {
        self->rule.is_mangled = is_word(self, "MANGLED");
        return self->block == RULES_OF_NAMES || FAIL(error, "is for the names of regions, not of files. Remove it");
    } else if (is_mistyped(self, "INCLUDE") || is_mistyped(self, "EXCLUDE")) {
        return FAIL(error,
                    "is neither INCLUDE nor EXCLUDE. If it is a pattern, put one of those before it on its line");
    } else if (memchr(self->word, '\033', self->length)) {
        return FAIL(error, "holds a terminal's colour codes. Remove them");
    } else if (ends_in_backslash(self)) {
        return FAIL(error, "ends in a backslash. Remove that: a rule goes on over several lines without it");
    } else {
        return filter_add_rule(self->filter, self->block, self->word, self->length, self->rule, error);
    }
    return true;
}

bool filter_parse(struct filter *filter, const char *text, size_t size, const char *path, struct error *error) {
    if (memchr(text, '\0', size))
        return FAIL(error, "%s is not plain text; it may be UTF-16. Save it as UTF-8", path);
    struct parser self = {.filter = filter, .at = text, .end = text + size, .line = 1, .block = -1};
    while (next_word(&self)) {
        struct error cause;
        if (!take_word(&self, &cause))
            return FAIL(error, "%s, line %zu: \"%.*s\" %s", path, self.line,
                        self.length < SHOWN_BYTES ? (int)self.length : SHOWN_BYTES, self.word, cause.message);
    }
    return true;
}

bool filter_read_file(struct filter *filter, const char *path, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    char *text = NULL;
    ssize_t size = -1;
    bool good = (descriptor >= 0 && fstat(descriptor, &status) == 0) ||
                FAIL_SYSTEM(error, "cannot read the filter file %s", path);
    if (good && (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE_BYTES))
        good = FAIL(error, "%s is no filter file. Give a text file that all ranks can read", path);
    if (good && (text = malloc((size_t)status.st_size + 1)))
        size = read_at(descriptor, text, (size_t)status.st_size, 0);
    good = good && (size >= 0 || FAIL_SYSTEM(error, "cannot read the filter file %s", path)) &&
           filter_parse(filter, text, (size_t)size, path, error);
    free(text);
    if (descriptor >= 0)
        close(descriptor);
    return good;
}
