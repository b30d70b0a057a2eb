/* A group's file takes the place of those of the groups in it. The ranks' own stay, since they also tell a reader of
 * the journal that the rank's processes are dead. */
#include "tools/cli/record/markers.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/ticks.h"
#include "formats/journal/clock.h"
#include "formats/journal/once.h"

/* The ranks from `first` up to, and without, `end`. */
struct group {
    uint64_t first, end;
};

bool create_marker(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool create_marker_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join_path(path, folder, name) && create_marker(path);
}

double age_s(const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat facts;
    if (!join_path(path, folder, name) || lstat(path, &facts) != 0)
        return INFINITY;
    return (double)clock_ns(CLOCK_REALTIME) * 1e-9 - (double)facts.st_mtim.tv_sec -
           (double)facts.st_mtim.tv_nsec * 1e-9;
}

void refresh_markers(const struct launch *launch) {
    char path[PATH_MAX];
    if (join_path(path, launch->folder, JOURNAL_FOLDER))
        folder_refresh(path);
}

static bool sees_marker(const struct launch *launch, uint64_t rank, const char *suffix) {
    char path[PATH_MAX];
    return path_of_rank(path, launch->folder, (uint32_t)rank, suffix) && path_exists(path);
}

bool has_marker(const struct launch *launch, uint32_t rank, const char *suffix) {
    if (sees_marker(launch, rank, suffix))
        return true;
    refresh_markers(launch);
    return sees_marker(launch, rank, suffix);
}

/* In this order, since the one is renamed to the other. */
bool rank_has_ended(const struct launch *launch, uint32_t rank) {
    return sees_marker(launch, rank, DONE_SUFFIX) || has_marker(launch, rank, ENDED_SUFFIX) ||
           sees_marker(launch, rank, DONE_SUFFIX);
}

void mark_ended(const struct launch *launch) {
    char path[PATH_MAX];
    if (path_of_rank(path, launch->folder, launch->number, ENDED_SUFFIX))
        create_marker(path);
}

bool is_first_to_give_up(const struct launch *launch) {
    bool is_first = is_first_to_say(launch->folder, launch->run, basename(TOLD_FILE));
    /* That has made the file, unless the file system has no hard links. */
    if (is_first && folder_is_claimed_by(launch->folder, launch->run))
        create_marker_in(launch->folder, TOLD_FILE);
    return is_first;
}

void remove_own_marker(const struct launch *launch) {
    char path[PATH_MAX];
    if (path_of_rank(path, launch->folder, launch->number, DONE_SUFFIX))
        unlink(path);
}

/* Without a size, only groups that are full are ever complete. */
static uint64_t rank_limit(const struct launch *launch) {
    return launch_knows_size(launch) ? launch->launcher.size : (uint64_t)INT_MAX + 1;
}

/* `width` is a power of GROUP_RANKS. */
static struct group group_around(const struct launch *launch, uint64_t rank, uint64_t width) {
    uint64_t first = rank - rank % width;
    return (struct group){first, earlier(first + width, rank_limit(launch))};
}

static bool is_one_rank(struct group group) {
    return group.end == group.first + 1;
}

static bool path_of_group(char *path, const struct launch *launch, struct group group, const char *suffix) {
    return is_one_rank(group)
               ? path_of_rank(path, launch->folder, (uint32_t)group.first, suffix)
               : path_of_process(path, launch->folder, (uint32_t)group.first, (uint32_t)group.end - 1, suffix);
}

static bool sees_group(const struct launch *launch, struct group group) {
    char path[PATH_MAX];
    return path_of_group(path, launch, group, DONE_SUFFIX) && path_exists(path);
}

static void remove_group(const struct launch *launch, struct group group) {
    char path[PATH_MAX];
    if (!is_one_rank(group) && path_of_group(path, launch, group, DONE_SUFFIX))
        unlink(path);
}

/* It adds all or nothing. */
static void read_group(const struct launch *launch, struct group group, struct byte_list *shares) {
    char path[PATH_MAX];
    struct error ignored;
    uint64_t size = 0;
    int descriptor = path_of_group(path, launch, group, DONE_SUFFIX) ? inner_file_open(path, &size, &ignored) : -1;
    if (descriptor < 0)
        return;
    if (size > 0 && VECTOR_RESERVE(&shares->bytes, size) &&
        read_exactly(descriptor, shares->bytes.items + shares->bytes.count, size, 0))
        shares->bytes.count += size;
    close(descriptor);
}

/* Closes the draft. Shares have checksums and matter only while the job runs, so they need no sync. */
static bool publish_group(const struct launch *launch, struct group group, int descriptor, const char *draft,
                          const struct byte_list *shares) {
    char path[PATH_MAX];
    bool is_whole = write_at(descriptor, shares->bytes.items, shares->bytes.count, 0);
    is_whole = close(descriptor) == 0 && is_whole;
    return (is_whole || truncate(draft, 0) == 0) && path_of_group(path, launch, group, DONE_SUFFIX) &&
           rename(draft, path) == 0;
}

/* Each starts with its neighbour and stops at the first that is missing. Whoever comes last sees all the others. */
static bool is_complete(const struct launch *launch, struct group group, uint64_t part_width) {
    uint64_t count = (group.end - group.first + part_width - 1) / part_width;
    uint64_t own = (launch->number - group.first) / part_width;
    refresh_markers(launch);
    for (uint64_t step = 1; step < count; step++)
        if (!sees_group(launch, group_around(launch, group.first + (own + step) % count * part_width, part_width)))
            return false;
    return true;
}

/* Two ranks may both find a group complete, and the slower may come to write it when the journal has been removed. */
static bool withdraw_if_sealed(const struct launch *launch, struct group group) {
    char path[PATH_MAX];
    folder_refresh(launch->folder);
    if (!exists_in(launch->folder, ANCHOR_FILE) && sees_marker(launch, launch->number, DONE_SUFFIX))
        return false;
    remove_group(launch, group);
    if (join_path(path, launch->folder, JOURNAL_FOLDER))
        rmdir(path);
    return true;
}

/* False with EEXIST or ENOENT if that is another's business. */
static bool join_group(const struct launch *launch, struct group group, uint64_t part_width) {
    char draft[PATH_MAX];
    int descriptor = path_of_group(draft, launch, group, DONE_SUFFIX ".0")
                         ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                         : -1;
    if (descriptor < 0)
        return false;
    /* Its maker goes on upward, and may have removed the parts. */
    if (sees_group(launch, group) || !sees_group(launch, group_around(launch, group.first, part_width))) {
        close(descriptor);
        unlink(draft);
        errno = EEXIST;
        return false;
    }
    struct byte_list shares = {0};
    for (uint64_t rank = group.first; rank < group.end; rank += part_width)
        read_group(launch, group_around(launch, rank, part_width), &shares);
    bool good = publish_group(launch, group, descriptor, draft, &shares);
    free(shares.bytes.items);
    for (uint64_t rank = group.first; good && rank < group.end; rank += part_width)
        remove_group(launch, group_around(launch, rank, part_width));
    return good;
}

static enum handing fail_to_write(const struct launch *launch, struct error *error) {
    error_set_system(error, "cannot write in %s/" JOURNAL_FOLDER, launch->folder);
    return HANDING_FAILED;
}

static enum handing climb(const struct launch *launch, struct error *error) {
    for (uint64_t part_width = 1;; part_width *= GROUP_RANKS) {
        struct group group = group_around(launch, launch->number, part_width * GROUP_RANKS);
        if (!is_complete(launch, group, part_width))
            return HANDED_IN;
        if (group.end - group.first == rank_limit(launch))
            return HANDED_IN_LAST;
        /* A group with one part is that part. */
        if (group.end - group.first <= part_width)
            continue;
        bool has_joined = join_group(launch, group, part_width);
        if (!has_joined && errno != EEXIST && errno != ENOENT)
            return fail_to_write(launch, error);
        if (withdraw_if_sealed(launch, group) || !has_joined)
            return HANDED_IN;
    }
}

enum handing hand_in_share(const struct launch *launch, const struct byte_list *share, struct error *error) {
    char draft[PATH_MAX];
    int descriptor = path_of_rank(draft, launch->folder, launch->number, ENDED_SUFFIX)
                         ? open(draft, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666)
                         : -1;
    if (descriptor >= 0 && publish_group(launch, group_around(launch, launch->number, 1), descriptor, draft, share))
        return climb(launch, error);
    /* Then `spur seal` has been quicker. */
    return errno == ENOENT ? HANDED_IN : fail_to_write(launch, error);
}

/* The end of the widest group that begins with this rank and is done; or the rank, if there is none. */
static uint64_t skip_group(const struct launch *launch, uint64_t rank) {
    uint64_t width = 1;
    while (rank % (width * GROUP_RANKS) == 0 && width * GROUP_RANKS < rank_limit(launch))
        width *= GROUP_RANKS;
    for (; width > 0; width /= GROUP_RANKS)
        if (sees_group(launch, group_around(launch, rank, width)))
            return group_around(launch, rank, width).end;
    return rank;
}

static struct listing list_markers(const struct launch *launch) {
    char path[PATH_MAX];
    struct listing listing = {0};
    struct error ignored;
    if (join_path(path, launch->folder, JOURNAL_FOLDER))
        folder_list(path, &listing, &ignored);
    return listing;
}

static bool has_come_so_far(const struct launch *launch, uint32_t rank, bool must_be_done) {
    return must_be_done ? has_marker(launch, rank, DONE_SUFFIX) : rank_has_ended(launch, rank);
}

static bool all_beyond_gap_have(const struct launch *launch, uint64_t gap, bool must_be_done) {
    struct listing listing = list_markers(launch);
    bool all = listing.names.count > 0;
    for (size_t i = 0; all && i < listing.names.count; i++) {
        char *end = NULL;
        uint32_t rank = (uint32_t)strtoul(listing.names.items[i], &end, 10);
        all = rank < gap || end == listing.names.items[i] || strcmp(end, BEGAN_SUFFIX) != 0 ||
              has_come_so_far(launch, rank, must_be_done) || !has_marker(launch, rank, BEGAN_SUFFIX);
    }
    listing_free(&listing);
    return all;
}

static bool all_ranks_have(const struct launch *launch, bool must_be_done) {
    refresh_markers(launch);
    for (uint64_t rank = 0; rank < rank_limit(launch);) {
        uint64_t next = skip_group(launch, rank);
        if (next == rank && !has_come_so_far(launch, (uint32_t)rank, must_be_done))
            return !launch_knows_size(launch) && !sees_marker(launch, rank, BEGAN_SUFFIX) &&
                   all_beyond_gap_have(launch, rank, must_be_done);
        rank = later(next, rank + 1);
    }
    return true;
}

bool all_ranks_have_ended(const struct launch *launch) {
    return all_ranks_have(launch, false);
}

bool all_ranks_are_done(const struct launch *launch) {
    return all_ranks_have(launch, true);
}

static bool parse_group(const char *name, struct group *group) {
    char *rest = NULL;
    group->first = strtoull(name, &rest, 10);
    uint64_t last = *rest == '-' ? strtoull(rest + 1, &rest, 10) : group->first;
    group->end = last + 1;
    return isdigit((unsigned char)*name) && strcmp(rest, DONE_SUFFIX) == 0 && group->first <= last && last <= INT_MAX;
}

/* A group comes before its parts. */
static int compare_groups(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(b->end, a->end);
}

uint32_t collect_shares(const struct launch *launch, struct byte_list *shares) {
    struct listing listing = list_markers(launch);
    VECTOR(struct group) groups = {0};
    struct group group;
    for (size_t i = 0; i < listing.names.count; i++)
        if (parse_group(listing.names.items[i], &group))
            *MUST_ADD(&groups) = group;
    sort_items(groups.items, groups.count, sizeof *groups.items, compare_groups);
    uint64_t end = 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (groups.items[i].first >= end) {
            read_group(launch, groups.items[i], shares);
            end = groups.items[i].end;
        }
        remove_group(launch, groups.items[i]);
    }
    free(groups.items);
    listing_free(&listing);
    return (uint32_t)end;
}
