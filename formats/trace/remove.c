/* Knows each file of a trace by its name and by how it begins. */
#include "formats/trace/remove.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/otf2/manifest.h"
#include "formats/trace/parts.h"

#define SEALING_ENTRIES "@(definitions|plan?(.new)|.nfs*|+([0-9])-*|+([0-9]).evt?(.zst)|" ARCHIVE_NAME "?(.*))"

static bool refuse(const char *folder, const char *name, struct error *error) {
    return FAIL(error, "%s/%s is no part of a trace, but has a name that spur needs", folder, name);
}

/* The file's type as in st_mode, or 0 if it is absent. */
static mode_t type_of(const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat facts;
    return join_path(path, folder, name) && lstat(path, &facts) == 0 ? facts.st_mode & S_IFMT : 0;
}

/* A file that was cut short counts too, down to nothing. */
bool is_absent_or_of_archive(const char *folder, const char *name, struct error *error) {
    static const char *const beginnings[] = {"\x03\x42", "\x03\x23", "\x28\xb5\x2f\xfd", MANIFEST_TITLE};
    char path[PATH_MAX];
    char start[sizeof MANIFEST_TITLE];
    mode_t type = type_of(folder, name);
    ssize_t size = type == S_IFREG && join_path(path, folder, name) ? read_start(path, start, sizeof start) : -1;
    for (size_t i = 0; size >= 0 && i < LENGTH(beginnings); i++)
        if (memcmp(start, beginnings[i], strnlen(beginnings[i], (size_t)size)) == 0)
            return true;
    /* Another seal may have removed it meanwhile. */
    return !type_of(folder, name) || refuse(folder, name, error);
}

static bool is_absent_or_folder(const char *folder, const char *name, struct error *error) {
    mode_t type = type_of(folder, name);
    return !type || type == S_IFDIR || refuse(folder, name, error);
}

static bool events_are_own(const char *folder, struct error *error) {
    char *events = must_format("%s/" ARCHIVE_NAME, folder);
    struct listing listing;
    struct error ignored;
    folder_list(events, &listing, &ignored);
    bool good = true;
    for (size_t i = 0; good && i < listing.names.count; i++)
        good = fnmatch(ARCHIVE_ENTRIES, listing.names.items[i], FNM_EXTMATCH) != 0 ||
               is_absent_or_of_archive(events, listing.names.items[i], error);
    listing_free(&listing);
    free(events);
    return good;
}

static bool archive_is_own(const char *folder, bool with_events, struct error *error) {
    return is_absent_or_of_archive(folder, ANCHOR_FILE, error) &&
           is_absent_or_of_archive(folder, ANCHOR_DRAFT, error) &&
           is_absent_or_of_archive(folder, ARCHIVE_NAME ".def", error) &&
           is_absent_or_of_archive(folder, MANIFEST_FILE, error) && is_absent_or_folder(folder, ARCHIVE_NAME, error) &&
           (!with_events || events_are_own(folder, error));
}

static bool holds_only(const char *parent, const char *name, const char *pattern, struct error *error) {
    char *folder = must_format("%s/%s", parent, name);
    struct listing listing = {0};
    struct error ignored;
    bool good = is_absent_or_folder(parent, name, error);
    if (good)
        folder_list(folder, &listing, &ignored);
    for (size_t i = 0; good && i < listing.names.count; i++)
        good = fnmatch(pattern, listing.names.items[i], FNM_EXTMATCH) == 0 || refuse(parent, name, error);
    listing_free(&listing);
    free(folder);
    return good;
}

/* A claim is a number, or still empty. */
static bool is_claim(const char *folder, const char *name) {
    char path[PATH_MAX];
    char text[32];
    ssize_t size =
        type_of(folder, name) == S_IFREG && join_path(path, folder, name) ? read_start(path, text, sizeof text) : -1;
    return size == 0 || (size == 17 && strspn(text, "0123456789abcdef") == 16 && text[16] == '\n');
}

/* A claim that is damaged is known by the processes beside it. */
static bool has_own_journal(const char *folder) {
    return is_claim(folder, RUN_FILE) || (type_of(folder, RUN_FILE) && journal_count_processes(folder) > 0);
}

bool names_are_not_the_users(const char *folder, bool with_events, struct error *error) {
    return archive_is_own(folder, with_events, error) && holds_only(folder, SEALING_FOLDER, SEALING_ENTRIES, error) &&
           holds_only(folder, ASIDE_FOLDER, "@(" JOURNAL_FOLDER "|" ANCHOR_FILE ")", error) &&
           (!type_of(folder, RUN_FILE) || has_own_journal(folder) || refuse(folder, RUN_FILE, error));
}

/* Removes the entries of `parent/name` that match, and then that folder if it is empty. */
static bool remove_matching(const char *parent, const char *name, const char *pattern, struct error *error) {
    char *folder = must_format("%s/%s", parent, name);
    struct listing listing = {0};
    /* Another seal may be removing the same files. */
    bool good = path_is_link(folder) ? tree_remove(folder, error)
                                     : folder_list(folder, &listing, error) || !path_exists(folder);
    for (size_t i = 0; good && i < listing.names.count; i++)
        if (fnmatch(pattern, listing.names.items[i], FNM_EXTMATCH) == 0)
            good = remove_in(folder, listing.names.items[i], error);
    rmdir(folder);
    listing_free(&listing);
    free(folder);
    return good;
}

bool remove_archive(const char *folder, struct error *error) {
    /* Sealing, which comes here, then removes its own folder whole. */
    return archive_is_own(folder, true, error) && holds_only(folder, SEALING_FOLDER, SEALING_ENTRIES, error) &&
           remove_in(folder, ANCHOR_FILE, error) && remove_in(folder, ARCHIVE_NAME ".def", error) &&
           remove_in(folder, MANIFEST_FILE, error) && remove_matching(folder, ARCHIVE_NAME, ARCHIVE_ENTRIES, error);
}

static bool empty_journal(const char *folder, const char *name, struct error *error) {
    return remove_matching(folder, name, JOURNAL_ENTRIES, error) && remove_matching(folder, name, "run", error);
}

static bool remove_only_journal(const char *folder, struct error *error) {
    if (has_own_journal(folder))
        return empty_journal(folder, JOURNAL_FOLDER, error);
    /* Without the claim it is not spur's to empty. A kill may have left just the folder. */
    char *journal = must_format("%s/" JOURNAL_FOLDER, folder);
    rmdir(journal);
    free(journal);
    return true;
}

bool remove_kept_journal(const char *folder, struct error *error) {
    char *kept = must_format("%s/" KEPT_JOURNAL_FOLDER, folder);
    bool good = type_of(folder, KEPT_JOURNAL_FOLDER) != S_IFDIR || remove_only_journal(kept, error);
    rmdir(kept);
    free(kept);
    return good;
}

/* What the user kept in the old journal's folder goes into the new one's. */
static bool clear_aside(const char *folder, struct error *error) {
    char *aside = must_format("%s/" ASIDE_FOLDER, folder);
    char *from = must_format("%s/" JOURNAL_FOLDER, aside);
    char *to = must_format("%s/" JOURNAL_FOLDER, folder);
    struct listing rest = {0};
    struct error ignored;
    bool good = true;
    if (type_of(folder, ASIDE_FOLDER) == S_IFDIR) {
        good = !is_absent_or_of_archive(aside, ANCHOR_FILE, &ignored) || remove_in(aside, ANCHOR_FILE, error);
        bool had_journal = has_own_journal(aside);
        good = good && remove_only_journal(aside, error);
        if (good && had_journal)
            folder_list(from, &rest, &ignored);
    }
    for (size_t i = 0; good && i < rest.names.count; i++)
        good = type_of(to, rest.names.items[i]) || move_between(from, to, rest.names.items[i], error);
    if (rest.names.count > 0)
        rmdir(from);
    rmdir(aside);
    listing_free(&rest);
    free(aside);
    free(from);
    free(to);
    return good;
}

bool remove_journal(const char *folder, struct error *error) {
    return (!has_own_journal(folder) || (clear_aside(folder, error) && remove_in(folder, SEALING_FOLDER, error))) &&
           remove_only_journal(folder, error);
}

/* The rest of an archive can stay, since it is nothing without its anchor and a new journal needs none of its names. */
bool set_trace_aside(const char *folder, struct error *error) {
    char *aside = must_format("%s/" ASIDE_FOLDER, folder);
    char *journal = must_format("%s/" JOURNAL_FOLDER, folder);
    bool has_journal = has_own_journal(folder);
    bool good = names_are_not_the_users(folder, true, error) && is_no_link(journal, error) &&
                (has_journal || !journal_has_strays(folder, error)) && clear_aside(folder, error) &&
                (mkdir(aside, 0777) == 0 || FAIL_SYSTEM(error, "cannot create the folder %s", aside)) &&
                (!has_journal ||
                 (remove_in(folder, SEALING_FOLDER, error) && move_between(folder, aside, JOURNAL_FOLDER, error))) &&
                (!type_of(folder, ANCHOR_FILE) || move_between(folder, aside, ANCHOR_FILE, error));
    free(aside);
    free(journal);
    return good;
}

bool discard_trace_aside(const char *folder, struct error *error) {
    return clear_aside(folder, error) && remove_archive(folder, error) && remove_kept_journal(folder, error) &&
           (type_of(folder, DAMAGED_JOURNAL_FOLDER) != S_IFDIR || !is_claim(folder, DAMAGED_JOURNAL_FOLDER "/run") ||
            empty_journal(folder, DAMAGED_JOURNAL_FOLDER, error));
}

void put_trace_back(const char *folder) {
    char *aside = must_format("%s/" ASIDE_FOLDER, folder);
    struct error ignored;
    remove_in(folder, SEALING_FOLDER, &ignored);
    remove_only_journal(folder, &ignored);
    move_between(aside, folder, JOURNAL_FOLDER, &ignored);
    move_between(aside, folder, ANCHOR_FILE, &ignored);
    rmdir(aside);
    free(aside);
}
