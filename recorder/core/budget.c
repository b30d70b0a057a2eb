/* What a rank's processes have reserved is in the shared words of its first file. Each reserves a little
 * ahead, so that it seldom has to look. */
#include "recorder/core/budget.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/ticks.h"
#include "formats/journal/folder.h"
#include "recorder/core/helpers.h"
#include "recorder/core/session.h"

/* An archive takes longer to say what a frame says. These are above what any program that was tried needs. */
enum { ARCHIVE_PER_FRAME_BYTE = 2, ARCHIVE_BYTES_PER_SLOT = 2, PLAIN_BYTES_PER_SLOT = 24, ENTRY_BYTES = 48 };

enum { FREE_SPACE_DIVISOR = 10, HEAD_DIVISOR = 4, SPARED_DIVISOR = 4, NOTABLE_DIVISOR = 64, KEPT_DIVISOR = 16 };
enum { AHEAD_DIVISOR = 32, LEAST_AHEAD_BYTES = 4096, MOST_AHEAD_BYTES = 16 << 20 };

static uint64_t usual_bytes = UINT64_C(20) << 30;
static uint64_t rank_count;
static bool has_rank;        /* without one, all processes spend from the same file */
static uint64_t given_bytes; /* 0 if the user gave no limit */
static uint64_t own_bytes, reserved_bytes, rings_bytes, unused_journal_bytes;
static uint64_t free_share_bytes, largest_free_share_bytes; /* as it was last asked, and at its largest */
static uint64_t written_bytes, others_bytes;                /* in the file, when it was last changed */
static uint64_t rivals_bytes; /* the part of the latter by processes that may still want a tail */
static uint64_t served_count; /* the others, as far as they have spent much */
static bool is_plain, wants_no_tail, parent_may_want_tail;

void budget_learn_ranks(uint64_t count) {
    rank_count = has_rank && count > rank_count ? count : rank_count;
}

void budget_configure(const struct launcher *launcher) {
    const char *text = variable_text(MAX_SIZE_VARIABLE);
    uint64_t *bytes = variable_is_users(MAX_SIZE_VARIABLE) ? &given_bytes : &usual_bytes;
    if (text && !size_parse(text, bytes) && session.process.launcher_rank == 0)
        guest_say(MAX_SIZE_VARIABLE " takes a size such as 512M or 2G, and is ignored");
    has_rank = launcher->has_rank;
    rank_count = 1;
    budget_learn_ranks(launcher->size ? launcher->size : launcher->local_size);
    is_plain = variable_is_on(PLAIN_VARIABLE);
}

bool budget_is_given(void) {
    return given_bytes > 0;
}

void budget_forget(void) {
    parent_may_want_tail = !wants_no_tail;
    own_bytes = reserved_bytes = rings_bytes = unused_journal_bytes = written_bytes = others_bytes = rivals_bytes =
        served_count = 0;
    wants_no_tail = false;
}

/* It asks again and again, since the program and other jobs fill the disk too. Some file systems state no size. */
static void look_at_disk(void) {
    struct statvfs disk;
    free_share_bytes = statvfs(session.folder, &disk) == 0 && disk.f_blocks > 0
                           ? (uint64_t)disk.f_bavail * disk.f_frsize / FREE_SPACE_DIVISOR / rank_count
                           : UINT64_MAX;
    if (free_share_bytes > largest_free_share_bytes)
        largest_free_share_bytes = free_share_bytes;
}

/* The usual limit must leave a job of any size its rings. */
static uint64_t share_bytes(void) {
    if (budget_is_given())
        return (given_bytes + rank_count - 1) / rank_count;
    return earlier(usual_bytes / rank_count + rings_bytes, free_share_bytes);
}

/* It is moved out of the program's way, since a server may take long. */
static bool open_aside(struct kept_descriptor *file, const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return descriptor >= 0 && descriptor_keep(file, descriptor);
}

static bool open_first_file(struct kept_descriptor *file) {
    char path[PATH_MAX];
    return path_of_process(path, session.folder, (uint32_t)session.process.launcher_rank, 0, PROCESS_SUFFIX) &&
           open_aside(file, path);
}

static uint64_t offset_of_words(void) {
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t sum_of_words(const uint64_t words[SHARED_WORDS]) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < SHARED_WORDS; i++)
        bytes += words[i] & ~WORD_WANTS_NO_TAIL;
    return bytes;
}

static void exchange_words(int descriptor) {
    uint64_t words[SHARED_WORDS] = {0};
    uint64_t offset = offset_of_words();
    uint64_t *own = &words[session.journal.number % SHARED_WORDS];
    read_at(descriptor, words, sizeof words, offset);
    *own = (*own + reserved_bytes - written_bytes) | (wants_no_tail ? WORD_WANTS_NO_TAIL : 0);
    written_bytes = reserved_bytes;
    write_at(descriptor, own, sizeof *own, offset + (uint64_t)(own - words) * sizeof *own);
    uint64_t spent = sum_of_words(words);
    rivals_bytes = served_count = 0;
    for (const uint64_t *word = words; word < words + SHARED_WORDS; word++) {
        served_count += (*word & WORD_WANTS_NO_TAIL) != 0;
        rivals_bytes += word == own || (*word & WORD_WANTS_NO_TAIL) ? 0 : *word;
    }
    others_bytes = spent > reserved_bytes ? spent - reserved_bytes : 0;
}

/* Gives what the rank has then reserved. Without the file, the process still knows its own part. What the helper
 * reserves may only get there with the next reservation of another thread. */
static uint64_t reserve(uint64_t bytes) {
    struct kept_descriptor file;
    reserved_bytes += bytes;
    if (!file_size_is_allowed(session.journal.header->log_offset))
        return reserved_bytes + others_bytes;
    if (session.journal.number == 0 && descriptor_is_ours(&session.journal.descriptor)) {
        exchange_words(session.journal.descriptor.number);
    } else if (!helper_is_calling() && open_first_file(&file)) {
        exchange_words(file.number);
        close(file.number);
    }
    return reserved_bytes + others_bytes;
}

static uint64_t cost_of(uint64_t journal_bytes, uint64_t archive_bytes) {
    uint64_t larger_bytes = journal_bytes > archive_bytes ? journal_bytes : archive_bytes;
    return budget_is_given() ? larger_bytes : journal_bytes + archive_bytes;
}

uint64_t budget_cost_of_frame(size_t frame_bytes, uint64_t slot_count) {
    uint64_t compressed_bytes = frame_bytes * ARCHIVE_PER_FRAME_BYTE + slot_count * ARCHIVE_BYTES_PER_SLOT;
    uint64_t plain_bytes = is_plain ? slot_count * PLAIN_BYTES_PER_SLOT : 0;
    return cost_of(frame_bytes, plain_bytes > compressed_bytes ? plain_bytes : compressed_bytes);
}

bool budget_allows_process(void) {
    uint64_t words[SHARED_WORDS] = {0};
    struct kept_descriptor file;
    if (!budget_is_given() || !open_first_file(&file))
        return true;
    read_at(file.number, words, sizeof words, offset_of_words());
    close(file.number);
    uint64_t spent_bytes = sum_of_words(words);
    uint64_t kept_bytes = share_bytes() / (parent_may_want_tail ? SPARED_DIVISOR : KEPT_DIVISOR);
    return spent_bytes == 0 || spent_bytes + sizeof(struct ring) + kept_bytes <= share_bytes();
}

bool budget_refuse(void) {
    struct error error;
    error_set(&error, "rank %d has used its share of the trace's size limit", (int)session.process.launcher_rank);
    if (!budget_is_given())
        error_advise(&error, "That is a tenth of the free space at %s, unless --max-size gives another",
                     session.folder);
    else
        error_advise(&error, "What cannot be folded needs a MiB for each process, half of one for each further thread, "
                             "and room for each name, communicator and file. Raise --max-size, or leave it out");
    session_stop_for(STOP_SIZE_LIMIT, &error);
    return false;
}

/* Only the disk and the user's own limit stop a recording. What others have written since is no reason to give up the
 * little that a run still needs once its tail has begun. */
bool budget_allows(uint64_t cost_bytes) {
    own_bytes += cost_bytes;
    if (own_bytes <= reserved_bytes)
        return true;
    uint64_t ahead_bytes = LEAST_AHEAD_BYTES + own_bytes / AHEAD_DIVISOR;
    ahead_bytes = ahead_bytes < MOST_AHEAD_BYTES ? ahead_bytes : MOST_AHEAD_BYTES;
    uint64_t spent_bytes = reserve(own_bytes - reserved_bytes + ahead_bytes);
    if (!budget_is_given())
        look_at_disk();
    bool fits = budget_is_given() ? spent_bytes <= share_bytes()
                                  : spent_bytes <= largest_free_share_bytes && cost_bytes <= free_share_bytes;
    return fits || budget_refuse();
}

enum { RING_BYTES = sizeof(struct ring) + 2 * ENTRY_MAX_BYTES };

/* The tail is paid for by its size in the archive, and leaves room in the journal for rings that come later. */
static bool has_room_for_ring(void) {
    return budget_is_given() && unused_journal_bytes >= RING_BYTES;
}

uint64_t budget_cost_of_ring(void) {
    bool has_room = has_room_for_ring();
    return cost_of(has_room ? 0 : RING_BYTES, is_plain   ? (uint64_t)RING_SLOTS * PLAIN_BYTES_PER_SLOT
                                              : has_room ? (uint64_t)RING_SLOTS * 2 * ARCHIVE_BYTES_PER_SLOT
                                                         : 0);
}

bool budget_allows_ring(void) {
    uint64_t cost_bytes = budget_cost_of_ring();
    unused_journal_bytes -= has_room_for_ring() ? RING_BYTES : 0;
    rings_bytes += cost_bytes;
    return budget_allows(cost_bytes);
}

bool budget_allows_entry(size_t text_bytes) {
    return budget_allows(cost_of(text_bytes + ENTRY_BYTES, text_bytes + ENTRY_BYTES));
}

static uint64_t left_of_share(uint64_t spent_bytes) {
    return share_bytes() > spent_bytes ? share_bytes() - spent_bytes : 0;
}

bool budget_head_is_full(void) {
    return own_bytes + others_bytes - rings_bytes >= left_of_share(rings_bytes) / HEAD_DIVISOR;
}

bool budget_can_spare(uint64_t cost_bytes) {
    return cost_bytes <= left_of_share(own_bytes + others_bytes) / 2;
}

static uint32_t entries_in(uint64_t left_bytes, uint64_t kept_bytes) {
    return (uint32_t)earlier((left_bytes - earlier(left_bytes, kept_bytes)) / ENTRY_BYTES, UINT32_MAX);
}

/* The start and the tail leave 3/16. The totals grow with the call paths, and in a profile nothing is paid ahead. Half
 * of the room is given at a time, since rings and names come too before it is asked again. */
struct path_room budget_room_for_paths(void) {
    uint64_t left_bytes = left_of_share(own_bytes + others_bytes + (wants_no_tail ? 0 : own_bytes - rings_bytes));
    uint64_t all_bytes = left_of_share(rings_bytes);
    return (struct path_room){entries_in(left_bytes / 2, all_bytes / 16), entries_in(left_bytes / 2, all_bytes / 20)};
}

uint64_t budget_take_most(void) {
    uint64_t left_bytes = left_of_share(reserve(0));
    /* One that comes when little is left may be the first of many. */
    bool is_late = others_bytes > share_bytes() / 2 && rivals_bytes < others_bytes - share_bytes() / HEAD_DIVISOR;
    uint64_t most_bytes =
        is_late ? left_bytes / (SPARED_DIVISOR * (served_count + 1)) : left_bytes - left_bytes / SPARED_DIVISOR;
    uint64_t taken_bytes = (uint64_t)((unsigned __int128)most_bytes * reserved_bytes / (reserved_bytes + rivals_bytes));
    wants_no_tail = true;
    own_bytes += taken_bytes;
    unused_journal_bytes = taken_bytes / 3;
    reserve(taken_bytes);
    return taken_bytes;
}

void budget_end(uint64_t cost_bytes) {
    own_bytes -= cost_bytes;
    unused_journal_bytes = 0;
    reserved_bytes -= cost_bytes;
    wants_no_tail = true;
    if (cost_bytes > 0 || own_bytes > share_bytes() / NOTABLE_DIVISOR)
        reserve(0);
}

void budget_publish(void) {
    if (budget_is_given() && written_bytes != reserved_bytes)
        reserve(0);
}
