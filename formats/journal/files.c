/* Finds the files of a journal's processes, and loads them rank by rank. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/process_parts.h"

/* Only as spur writes it, so that no file has two names. */
static bool take_number(const char **text, uint32_t *number) {
    size_t digits = strspn(*text, "0123456789");
    uint64_t value = digits > 0 && digits <= 10 && (digits == 1 || **text != '0') ? strtoull(*text, NULL, 10) : NONE;
    *text += digits;
    *number = (uint32_t)value;
    return value < NONE;
}

static bool parse_name(const char *name, struct journal_file *file) {
    file->number = NONE;
    return take_number(&name, &file->rank) &&
           (!*name || (*name++ == '-' && take_number(&name, &file->number) && strcmp(name, PROCESS_SUFFIX) == 0));
}

static int compare_files(const void *left, const void *right) {
    const struct journal_file *a = left;
    const struct journal_file *b = right;
    return COMPARE(pair_key(a->rank, a->number), pair_key(b->rank, b->number));
}

bool journal_list_files(const char *folder, struct journal_files *files, struct error *error) {
    char *inner = must_format("%s/" JOURNAL_FOLDER, folder);
    struct listing listing = {0};
    bool good = is_no_link(inner, error) && folder_list(inner, &listing, error);
    *files = (struct journal_files){0};
    for (size_t i = 0; good && i < listing.names.count; i++) {
        struct journal_file file;
        if (parse_name(listing.names.items[i], &file))
            *MUST_ADD(&files->list) = file;
    }
    sort_items(files->list.items, files->list.count, sizeof *files->list.items, compare_files);
    listing_free(&listing);
    free(inner);
    return good;
}

struct journal_files journal_find_rank(const char *folder, uint32_t rank) {
    struct journal_files files = {0};
    char path[PATH_MAX];
    for (uint32_t number = 0; path_of_process(path, folder, rank, number, PROCESS_SUFFIX) && path_exists(path);
         number++)
        *MUST_ADD(&files.list) = (struct journal_file){rank, number};
    if (path_of_rank(path, folder, rank, "") && path_exists(path))
        *MUST_ADD(&files.list) = (struct journal_file){rank, NONE};
    return files;
}

size_t journal_files_of_rank(const struct journal_files *files, size_t first) {
    size_t end = first;
    while (end < files->list.count && files->list.items[end].rank == files->list.items[first].rank)
        end++;
    return end - first;
}

char *journal_base_of(const char *folder, struct journal_file file) {
    return file.number == NONE
               ? must_format("%s/" JOURNAL_FOLDER "/%" PRIu32, folder, file.rank)
               : must_format("%s/" JOURNAL_FOLDER "/%" PRIu32 "-%" PRIu32, folder, file.rank, file.number);
}

/* Gives the paths of a folder's processes without their suffixes. Any of a process's files may be missing. */
static bool list_version_1(const char *rank_folder, struct listing *bases, struct error *error) {
    struct listing listing = {0};
    bool good = is_no_link(rank_folder, error) && folder_list(rank_folder, &listing, error);
    const char *last = "";
    *bases = (struct listing){0};
    for (size_t i = 0; i < listing.names.count; i++) {
        char *name = listing.names.items[i];
        if (!ends_with(name, RING_SUFFIX) && !ends_with(name, FRAMES_SUFFIX) && !ends_with(name, NAMES_SUFFIX))
            continue;
        *strrchr(name, '.') = '\0';
        if (strcmp(name, last) != 0)
            *MUST_ADD(&bases->names) = must_format("%s/%s", rank_folder, name);
        last = name;
    }
    listing_free(&listing);
    return good;
}

static void load_version_1(struct journal_file file, char *rank_folder, struct journal_processes *processes) {
    struct listing bases;
    struct error error;
    if (!list_version_1(rank_folder, &bases, &error))
        *MUST_ADD(&processes->unreadable) = (struct flaw){must_copy(rank_folder), must_copy(error.message), NONE, true};
    for (size_t i = 0; i < bases.names.count; i++)
        journal_load_process(file, bases.names.items[i], processes);
    free(bases.names.items);
    free(rank_folder);
}

void journal_load_rank(const char *folder, const struct journal_file *files, size_t count,
                       struct journal_processes *processes) {
    size_t first = processes->list.count;
    for (const struct journal_file *file = files; file < files + count; file++)
        (file->number == NONE ? load_version_1 : journal_load_process)(*file, journal_base_of(folder, *file),
                                                                       processes);
    bool has_records = false;
    for (size_t i = first; i < processes->list.count; i++)
        has_records |= !processes->list.items[i].is_only_sampled;
    for (size_t i = first; i < processes->list.count; i++)
        processes->list.items[i].is_bystander = has_records && processes->list.items[i].is_only_sampled;
}

static size_t count_started(const char *folder, struct journal_file file) {
    char *base = journal_base_of(folder, file);
    char *path = must_format("%s" PROCESS_SUFFIX, base);
    struct listing bases = {0};
    struct journal_header header = {0};
    struct error ignored;
    uint64_t size = 0;
    int descriptor = file.number == NONE ? -1 : inner_file_open(path, &size, &ignored);
    if (file.number == NONE)
        list_version_1(base, &bases, &ignored);
    read_at(descriptor, &header, sizeof header, 0);
    size_t count = file.number == NONE ? bases.names.count : descriptor < 0 || journal_has_started(&header, size);
    if (descriptor >= 0)
        close(descriptor);
    listing_free(&bases);
    free(path);
    free(base);
    return count;
}

size_t journal_count_started(const char *folder, const struct journal_files *files) {
    size_t count = 0;
    for (size_t i = 0; i < files->list.count; i++)
        count += count_started(folder, files->list.items[i]);
    return count;
}

bool journal_any_started(const char *folder, const struct journal_files *files) {
    for (size_t i = 0; i < files->list.count; i++)
        if (count_started(folder, files->list.items[i]) > 0)
            return true;
    return false;
}
