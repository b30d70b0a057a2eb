/* Takes the snapshot in the reverse of the order in which the process writes: rings, then frames, then definitions.
 * So a record that left a ring meanwhile is found in a frame, and everything that a record names is defined. */
#include "formats/journal/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/frame.h"
#include "formats/journal/process_names.h"

enum { MAX_THREADS = 1 << 24, RING_ATTEMPTS = 1000 };

struct journal_thread *journal_thread_at(struct journal_process *process, uint64_t index) {
    if (index >= MAX_THREADS)
        return NULL;
    while (process->threads.count <= index)
        *MUST_ADD(&process->threads) = (struct journal_thread){0};
    return &process->threads.items[index];
}

void journal_note_damage(struct journal_process *process, const char *suffix, uint64_t offset) {
    if (!process->damaged)
        error_set(&process->damage, "%s%s is damaged or cut short at byte %" PRIu64, process->base, suffix, offset);
    process->damaged = true;
}

static bool read_exactly(int descriptor, void *bytes, size_t size, uint64_t offset) {
    return read_at(descriptor, bytes, size, offset) == (ssize_t)size;
}

static bool copy_slots(int descriptor, uint64_t ring_offset, struct ring *ring, uint32_t first, uint32_t count) {
    return read_exactly(descriptor, &ring->slots.tags[first], count * sizeof(uint32_t),
                        ring_offset + offsetof(struct ring, slots.tags) + first * sizeof(uint32_t)) &&
           read_exactly(descriptor, &ring->slots.values[first], count * sizeof(uint64_t),
                        ring_offset + offsetof(struct ring, slots.values) + first * sizeof(uint64_t));
}

static uint32_t copy_notice_head(int descriptor, uint64_t offset, struct ring *ring) {
    uint32_t at = ring->state.used;
    return at < RING_SLOTS && copy_slots(descriptor, offset, ring, at, 1)
               ? notice_slot_count(&ring->state, ring->slots.tags[at], ring->slots.values[at])
               : 0;
}

/* Its first slot is the first to be overwritten, so a notice is whole if that is still there afterwards. */
static void copy_notice(int descriptor, uint64_t offset, struct ring *ring) {
    uint32_t count = copy_notice_head(descriptor, offset, ring);
    if (count > 0 && copy_slots(descriptor, offset, ring, ring->state.used, count) &&
        copy_notice_head(descriptor, offset, ring) == count)
        ring->state.used += count;
}

/* `used` and the slots are read between two looks at the ring's owner and position. If those agree, the slots were
 * not overwritten meanwhile. */
static bool copy_ring(int descriptor, uint64_t offset, struct ring *ring, uint32_t *settled_slots) {
    for (int attempt = 0; attempt < RING_ATTEMPTS; attempt++) {
        struct ring_state before;
        struct ring_state after;
        if (!read_exactly(descriptor, &before, sizeof before, offset) ||
            !read_exactly(descriptor, &ring->state, sizeof ring->state, offset) || ring->state.used > RING_SLOTS ||
            !copy_slots(descriptor, offset, ring, 0, ring->state.used))
            return false;
        *settled_slots = first_changing_slot(ring->slots.tags, 0, ring->state.used);
        copy_notice(descriptor, offset, ring);
        if (!read_exactly(descriptor, &after, sizeof after, offset))
            return false;
        if (before.thread == after.thread && before.first_slot == after.first_slot)
            return true;
    }
    /* The thread fills its ring faster than it can be copied. Its frames are recent enough. */
    ring->state.used = 0;
    return true;
}

static void load_rings(struct journal_process *process, int descriptor) {
    struct ring *ring = must(malloc(sizeof *ring));
    struct frame_coder *coder = must(frame_coder_new());
    for (uint64_t i = 0; i < process->header.ring_count && !process->damaged; i++) {
        uint64_t offset = process->header.first_ring_offset + i * process->header.ring_stride_bytes;
        uint32_t settled_slots = 0;
        bool copied =
            process->header.ring_stride_bytes >= sizeof *ring && copy_ring(descriptor, offset, ring, &settled_slots);
        if (copied && ring->state.thread == NONE)
            continue;
        struct journal_thread *thread = copied ? journal_thread_at(process, ring->state.thread) : NULL;
        if (!thread || thread->has_ring) {
            journal_note_damage(process, RING_SUFFIX, offset);
            continue;
        }
        thread->has_ring = true;
        thread->tail_first_slot = ring->state.first_slot;
        if (ring->state.used > 0) {
            size_t size = 0;
            struct error error;
            const uint8_t *frame = frame_encode(coder, &ring->state, &ring->slots, process->last_beat, &size, &error);
            must_succeed(frame != NULL);
            thread->tail = memcpy(must(malloc(size)), frame, size);
            thread->tail_slots = ring->state.used;
            thread->settled_tail_slots = settled_slots;
        }
    }
    frame_coder_free(coder);
    free(ring);
}

static void index_frames(struct journal_process *process, uint64_t whole_bytes) {
    char *path = must_format("%s" FRAMES_SUFFIX, process->base);
    uint64_t file_bytes = 0;
    struct error error;
    int descriptor = file_open(path, &file_bytes, &error);
    while (process->frames_bytes < whole_bytes) {
        uint64_t offset = process->frames_bytes;
        struct frame_header header;
        bool valid = read_exactly(descriptor, &header, sizeof header, offset) && frame_header_is_valid(&header) &&
                     offset + frame_bytes(&header) <= file_bytes;
        struct journal_thread *thread = valid ? journal_thread_at(process, header.thread) : NULL;
        if (!thread) {
            journal_note_damage(process, FRAMES_SUFFIX, offset);
            if (descriptor < 0)
                process->damage = error;
            break;
        }
        *MUST_ADD(&thread->frames) = (struct frame_place){offset, (uint32_t)frame_bytes(&header)};
        thread->slots_in_frames = header.first_slot + header.slot_count;
        if (header.clock.monotonic_ns > process->last_beat.monotonic_ns)
            process->last_beat = header.clock;
        process->frames_bytes += frame_bytes(&header);
    }
    if (descriptor >= 0)
        close(descriptor);
    free(path);
}

static void drop_covered_tails(struct journal_process *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        struct journal_thread *thread = &process->threads.items[i];
        if (thread->slots_in_frames > thread->tail_first_slot) {
            free(thread->tail);
            thread->tail = NULL;
        }
    }
}

static bool was_seen_to_end(const struct journal_process *process) {
    int folder_length = (int)(strlen(process->base) - strlen(basename(process->base)));
    char *marker = must_format("%.*s" DONE_NAME, folder_length, process->base);
    bool seen = path_exists(marker);
    free(marker);
    return seen;
}

/* The lock is exact, but some network file systems keep locks per node, or have none. There a recent heartbeat has
 * to do. */
static bool is_alive(const struct journal_process *process, int descriptor) {
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return true;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (process->header.state != JOURNAL_RECORDING || (process->header.locked && strcmp(host, process->host) == 0))
        return false;
    if (was_seen_to_end(process))
        return false;
    uint64_t beat_unix_ns =
        process->numbers.start_unix_ns + (process->last_beat.monotonic_ns - process->numbers.start_monotonic_ns);
    return (uint64_t)time(NULL) < beat_unix_ns / 1000000000 + SILENCE_OF_THE_DEAD_S;
}

static void free_process(struct journal_process *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        free(process->threads.items[i].name);
        free(process->threads.items[i].source.name);
        free(process->threads.items[i].frames.items);
        free(process->threads.items[i].tail);
    }
    free(process->threads.items);
    free(process->base);
    journal_free_names(process);
}

static bool load_started_process(struct journal_process *process, int descriptor, struct error *error) {
    struct journal_header *header = &process->header;
    if (memcmp(header->magic, JOURNAL_MAGIC, sizeof header->magic) != 0)
        return FAIL(error, "%s" RING_SUFFIX " is damaged, or is not a spur journal", process->base);
    process->last_beat = header->beats[header->beat_count % 2];
    journal_thread_at(process, 0);
    load_rings(process, descriptor);

    struct journal_header later = *header;
    read_exactly(descriptor, &later, sizeof later, 0);
    index_frames(process, later.frames_bytes);
    drop_covered_tails(process);
    read_exactly(descriptor, &later, sizeof later, 0);
    if (!journal_load_names(process, later.names_bytes, error))
        return false;
    process->alive = is_alive(process, descriptor);
    return true;
}

/* A process writes its magic number before its first ring, so without either it has recorded nothing. */
static bool never_started(const struct journal_process *process, uint64_t ring_file_bytes) {
    char *frames = must_format("%s" FRAMES_SUFFIX, process->base);
    bool empty = process->header.magic[0] == '\0' && ring_file_bytes < sizeof(struct ring) && tree_bytes(frames) == 0;
    free(frames);
    return empty;
}

static bool load_process(const char *ring_path, struct journal_processes *processes, struct error *error) {
    uint64_t size = 0;
    int descriptor = file_open(ring_path, &size, error);
    if (descriptor < 0)
        return false;
    struct journal_process process = {.base = must(strndup(ring_path, strlen(ring_path) - strlen(RING_SUFFIX)))};
    read_exactly(descriptor, &process.header, sizeof process.header, 0);
    bool good = true;
    bool loaded = false;
    if (process.header.version > JOURNAL_VERSION) {
        good = FAIL(error, "%s is a journal of format %" PRIu32 ", and this spur reads up to %d. Use a newer spur",
                    ring_path, process.header.version, JOURNAL_VERSION);
    } else if (!never_started(&process, size)) {
        good = loaded = load_started_process(&process, descriptor, error);
        if (!good)
            error_advise(error, "To read the other processes, move %s.* out of the folder", process.base);
    }
    if (loaded)
        *MUST_ADD(&processes->list) = process;
    else
        free_process(&process);
    close(descriptor);
    return good;
}

bool journal_renew_process(struct journal_process *process) {
    char *path = must_format("%s" RING_SUFFIX, process->base);
    uint64_t size = 0;
    struct error ignored;
    int descriptor = file_open(path, &size, &ignored);
    free(path);
    if (descriptor < 0)
        return false;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct journal_thread *thread = &process->threads.items[i];
        free(thread->tail);
        thread->tail = NULL;
        thread->has_ring = false;
    }
    process->has_grown = true;
    bool good = read_exactly(descriptor, &process->header, sizeof process->header, 0) &&
                load_started_process(process, descriptor, &ignored);
    close(descriptor);
    return good;
}

bool journal_load_processes(const char *rank_folder, struct journal_processes *processes, struct error *error) {
    struct listing listing;
    bool good = folder_list(rank_folder, &listing, error);
    for (size_t i = 0; good && i < listing.names.count; i++) {
        if (!ends_with(listing.names.items[i], RING_SUFFIX))
            continue;
        char *path = must_format("%s/%s", rank_folder, listing.names.items[i]);
        good = load_process(path, processes, error);
        free(path);
    }
    listing_free(&listing);
    return good;
}

bool journal_has_ended(const struct journal_processes *processes, struct error *error) {
    for (size_t i = 0; i < processes->list.count; i++) {
        const struct journal_process *process = &processes->list.items[i];
        if (process->alive)
            return FAIL(error, "process %" PRIu64 " on %s is still running", process->numbers.pid, process->host);
    }
    return true;
}

void journal_free_processes(struct journal_processes *processes) {
    for (size_t i = 0; i < processes->list.count; i++)
        free_process(&processes->list.items[i]);
    free(processes->list.items);
    *processes = (struct journal_processes){0};
}
