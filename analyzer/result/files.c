/* The groups' patterns, and how much of a path is shown. */
#include "analyzer/result/files.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/base/ticks.h"
#include "formats/model/file_names.h"

/* The caller frees it. */
static char *without_suffix(const char *name) {
    return must(strndup(name, strlen(name) - (ends_with(name, LATER_FILES_SUFFIX) ? strlen(LATER_FILES_SUFFIX) : 0)));
}

static uint32_t key_of(struct names *keys, const char *name) {
    char *key = without_suffix(name);
    uint32_t number = names_add_bytes(keys, 0, key, file_group_key(key, key));
    must_succeed(number != NONE);
    free(key);
    return number;
}

/* While the groups are found, a pattern has its first file's length, and each digit of a number that varies is a `*`.
 */
static void mark_differences(char *marked, const char *first, const char *other) {
    for (size_t at = 0; marked[at];) {
        size_t length = number_length(first + at);
        size_t other_length = number_length(other);
        if (length != other_length || memcmp(first + at, other, length) != 0)
            memset(marked + at, '*', length);
        at += later(length, 1);
        other += later(other_length, 1);
    }
}

static void finish_pattern(struct file_group *group, const char *first) {
    char *out = group->pattern;
    for (size_t at = 0, end = strlen(group->pattern); at < end;) {
        size_t length = later(number_length(first + at), 1);
        bool varies = group->pattern[at] != first[at];
        out = mempcpy(out, varies ? "*" : first + at, varies ? 1 : length);
        group->shown_parts += group->shown_parts == 0 ? varies : first[at] == '/';
        at += length;
    }
    *out = '\0';
}

/* Where the last so many names begin. */
static size_t start_of_parts(const char *path, size_t size, uint32_t parts) {
    while (size > 0 && (path[size - 1] != '/' || --parts > 0))
        size--;
    return size;
}

/* Each round looks only at the groups that one name less did not tell apart. */
static void find_shown_parts(struct files *files, const struct names *keys) {
    size_t count = keys->list.count;
    uint32_t *left = must_allocate(count, sizeof *left);
    uint32_t *ends = must_allocate(count, sizeof *ends);
    for (uint32_t i = 0; i < count; i++)
        left[i] = i;
    for (uint32_t parts = 1; count > 0; parts++) {
        struct names seen = {0};
        uint32_t *uses = must_allocate(count, sizeof *uses);
        for (size_t i = 0; i < count; i++) {
            const struct name *key = &keys->list.items[left[i]];
            size_t start = start_of_parts(key->bytes, key->size, parts);
            must_succeed((ends[i] = names_add_bytes(&seen, 0, key->bytes + start, key->size - start)) != NONE);
            uses[ends[i]]++;
        }
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct file_group *group = &files->groups.items[left[i]];
            group->shown_parts = (uint32_t)later(group->shown_parts, parts);
            if (uses[ends[i]] > 1)
                left[kept++] = left[i];
        }
        count = kept;
        free(uses);
        names_free(&seen);
    }
    free(ends);
    free(left);
}

static const char *path_of(const struct files *files, uint32_t file) {
    return files->paths.list.items[file].bytes;
}

static void find_groups(struct files *files) {
    struct names keys = {0};
    files->group_of_file = must_allocate(files->paths.list.count, sizeof *files->group_of_file);
    for (uint32_t file = 0; file < files->paths.list.count; file++) {
        uint32_t number = files->group_of_file[file] = key_of(&keys, path_of(files, file));
        if (number >= files->groups.count) {
            *MUST_ADD(&files->groups) = (struct file_group){.first_file = file};
            continue;
        }
        struct file_group *group = &files->groups.items[number];
        group->pattern = group->pattern ? group->pattern : without_suffix(path_of(files, group->first_file));
        mark_differences(group->pattern, path_of(files, group->first_file), path_of(files, file));
    }
    for (size_t i = 0; i < files->groups.count; i++)
        if (files->groups.items[i].pattern)
            finish_pattern(&files->groups.items[i], path_of(files, files->groups.items[i].first_file));
    find_shown_parts(files, &keys);
    names_free(&keys);
}

void files_init(struct files *files, const struct definitions *definitions) {
    size_t count = definitions->resources[RESOURCE_FILE].count;
    *files = (struct files){.of_resource = must_allocate(count, sizeof *files->of_resource)};
    must_succeed(names_add(&files->paths, 0, UNKNOWN_FILE_NAME) == UNKNOWN_FILE);
    for (size_t i = 0; i < count; i++) {
        const char *name = definitions->resources[RESOURCE_FILE].items[i].name;
        if (name && *name)
            must_succeed((files->of_resource[i] = names_add(&files->paths, 0, name)) != NONE);
    }
    find_groups(files);
}

void files_free(struct files *files) {
    for (size_t i = 0; i < files->groups.count; i++)
        free(files->groups.items[i].pattern);
    free(files->groups.items);
    free(files->of_resource);
    free(files->group_of_file);
    names_free(&files->paths);
    *files = (struct files){0};
}

bool files_is_for_several(const struct files *files, uint32_t file) {
    return ends_with(path_of(files, file), LATER_FILES_SUFFIX) || strcmp(path_of(files, file), OTHER_FILES_NAME) == 0;
}

const char *files_path(const struct files *files, struct file_choice choice) {
    return choice.has_several ? files->groups.items[files->group_of_file[choice.file]].pattern
                              : path_of(files, choice.file);
}

const char *files_short_path(const struct files *files, struct file_choice choice) {
    const char *path = files_path(files, choice);
    size_t start =
        start_of_parts(path, strlen(path), files->groups.items[files->group_of_file[choice.file]].shown_parts);
    return start > 1 && path[start] ? path + start : path;
}
