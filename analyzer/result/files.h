/* The files of a trace by their paths, and the groups of those whose paths differ only by numbers. Any thread may read
 * it. */
#pragma once

#include "formats/model/definitions.h"

/* The first file, which is alone in the first group, stands for all that calls do without naming one. */
#define UNKNOWN_FILE 0U

#define UNKNOWN_FILE_NAME "(file not known)"

struct file_group {
    char *pattern;        /* with a * for each number that its files do not share. NULL if it has only one */
    uint32_t first_file;  /* which stands for it */
    uint32_t shown_parts; /* so many names at the end of a path tell it from other groups, and its files apart */
};

/* All zeroes is empty. */
struct files {
    struct names paths;
    uint32_t *of_resource, *group_of_file;
    VECTOR(struct file_group) groups;
};

void files_init(struct files *files, const struct definitions *definitions);
void files_free(struct files *files);

static inline uint32_t file_of_resource(const struct files *files, uint32_t resource) {
    return resource == NONE || !files->of_resource ? UNKNOWN_FILE : files->of_resource[resource];
}

/* Whether it stands for an unknown number of files, whose own paths were not kept. */
bool files_is_for_several(const struct files *files, uint32_t file);

/* Some files of one group. All zeroes is none. */
struct file_choice {
    uint32_t file; /* one of them */
    bool has_several;
};

static inline void file_choice_add(struct file_choice *choice, struct file_choice more) {
    if (more.file == UNKNOWN_FILE)
        return;
    choice->has_several |= more.has_several || (choice->file != UNKNOWN_FILE && choice->file != more.file);
    choice->file = more.file;
}

/* The path of the one file, or the pattern of the group. The second gives as much of its end as a reader needs. */
const char *files_path(const struct files *files, struct file_choice choice);
const char *files_short_path(const struct files *files, struct file_choice choice);
