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
#include "formats/base/text.h"
#include "formats/base/ticks.h"
#include "formats/journal/deaths.h"
#include "formats/journal/folder.h"
#include "formats/journal/process_parts.h"
#include "formats/journal/unify.h"
#include "formats/model/record.h"

/* Each thread leaves a ring, a frame or an entry, and none of those is smaller. */
enum { LEAST_BYTES_PER_THREAD = 64, SPARE_THREADS = 4096 };

struct journal_thread *journal_thread_at(struct journal_process *process, uint64_t index) {
    if (index >= process->most_threads)
        return NULL;
    while (process->threads.count <= index) {
        *MUST_ADD(&process->places) = (uint32_t)process->threads.count;
        *MUST_ADD(&process->threads) = (struct journal_thread){0};
    }
    return &process->threads.items[process->places.items[index]];
}

struct placed_thread {
    uint64_t key;
    uint32_t index;
    struct journal_thread thread;
};

static int compare_places(const void *left, const void *right) {
    const struct placed_thread *a = left;
    const struct placed_thread *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->index, b->index);
}

/* Such records make a process no more a part of the run than samples do: a linker or a launcher has them too. */
static bool has_only_libc_calls(const struct journal_process *process) {
    size_t count = 0;
    for (size_t id = 1; id < process->regions.count; id++)
        count += region_is_of_libc(process->regions.items[id].kind);
    return count > 0 && count == process->regions.count - 1;
}

/* The recorder numbers rings as they come, so samples would otherwise push the threads' numbers about. */
static void put_samples_last(struct journal_process *process) {
    struct placed_thread *order = must_allocate(process->threads.count, sizeof *order);
    bool has_records = false;
    bool has_samples = false;
    for (uint32_t i = 0; i < process->threads.count; i++) {
        const struct journal_thread *thread = &process->threads.items[process->places.items[i]];
        order[i] = (struct placed_thread){thread->source.name ? later(thread->serial, 1) : 0, i, *thread};
        has_samples |= thread->source.name != NULL;
        has_records |= !thread->source.name && (thread->frames.count > 0 || thread->tail);
    }
    process->is_only_sampled = (has_records ? has_only_libc_calls(process) : has_samples) && process->world.size == 0;
    sort_items(order, process->threads.count, sizeof *order, compare_places);
    for (uint32_t place = 0; place < process->threads.count; place++) {
        process->threads.items[place] = order[place].thread;
        process->places.items[order[place].index] = place;
    }
    free(order);
}

void journal_note_damage(struct journal_process *process, const char *suffix, uint64_t offset,
                         const struct error *cause) {
    if (!process->damaged_suffix) {
        process->damaged_suffix = suffix;
        error_set(&process->damage, "%s%s is damaged or cut short at byte %" PRIu64, process->base, suffix, offset);
        process->damage = cause ? *cause : process->damage;
    }
    *(strcmp(suffix, NAMES_SUFFIX) == 0 ? &process->lost_names : &process->lost_slots) = true;
}

static uint64_t bytes_of(const struct journal_process *process, const char *suffix) {
    char *path = must_format("%s%s", process->base, suffix);
    uint64_t bytes = tree_bytes(path);
    free(path);
    return bytes;
}

static bool was_seen_to_end(const struct journal_process *process) {
    int folder_length = (int)(strlen(process->base) - strlen(basename(process->base)));
    char *marker = must_format("%.*s" DONE_NAME, folder_length, process->base);
    bool seen = path_exists(marker);
    free(marker);
    return seen;
}

static uint64_t last_beat_unix_ns(const struct journal_process *process) {
    return process->numbers.start_unix_ns + (process->last_beat.monotonic_ns - process->numbers.start_monotonic_ns);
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
    if (process->signal || was_seen_to_end(process))
        return false;
    return (uint64_t)time(NULL) < last_beat_unix_ns(process) / 1000000000 + SILENCE_OF_THE_DEAD_S;
}

static void free_process(struct journal_process *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        free(process->threads.items[i].name);
        free(process->threads.items[i].source.name);
        free(process->threads.items[i].frames.items);
        free(process->threads.items[i].tail);
    }
    free(process->threads.items);
    free(process->places.items);
    free(process->base);
    journal_free_names(process);
}

/* A worker that its program dismissed has ended as was meant, unless it took unsaved records along. */
static void find_cause_of_death(struct journal_process *process, int descriptor, bool lacks_writes) {
    char *path = must_format("%.*s../" DEATHS_NAME, (int)(basename(process->base) - process->base), process->base);
    struct cause_of_death cause = death_find(path, process->host, process->numbers.pid, process->numbers.start_unix_ns,
                                             last_beat_unix_ns(process));
    free(path);
    process->signal = cause.signal;
    bool is_saved = !lacks_writes &&
                    (!process->numbers.has_rings_in_memory || last_beat_unix_ns(process) >= cause.dismissed_unix_ns);
    process->is_dismissed =
        cause.dismissed_unix_ns && process->world.size == 0 && is_saved && !is_alive(process, descriptor);
    if (!process->is_dismissed)
        return;
    uint64_t unbeaten_ns = later(cause.dismissed_unix_ns, last_beat_unix_ns(process)) - last_beat_unix_ns(process);
    process->header.state = JOURNAL_EXITED;
    process->header.exit_status = EXIT_STATUS_UNKNOWN;
    process->header.end_ticks =
        process->last_beat.ticks + (uint64_t)((double)unbeaten_ns / 1e9 * (double)journal_clock_rate(process));
}

/* It gives the clock's rate, and so all times. The beat before is as good, and a frame's may be later still. */
static void take_last_beat(struct journal_process *process) {
    const struct journal_header *header = &process->header;
    for (uint64_t back = 0; back < 2; back++) {
        size_t place = (header->beat_count - back) % 2;
        if (!header->beat_checksums[place] || header->beat_checksums[place] == checksum_of_beat(header->beats[place])) {
            process->last_beat = header->beats[place];
            return;
        }
        journal_note_damage(process, RING_SUFFIX, offsetof(struct journal_header, beats), NULL);
    }
}

/* Without a header there are no rings, and all of the other two files counts. */
static bool load_started_process(struct journal_process *process, int descriptor, struct error *error) {
    struct journal_header *header = &process->header;
    uint64_t frames_bytes = bytes_of(process, FRAMES_SUFFIX);
    uint64_t names_bytes = bytes_of(process, NAMES_SUFFIX);
    bool has_header =
        memcmp(header->magic, JOURNAL_MAGIC, sizeof header->magic) == 0 && header->state <= JOURNAL_STOPPED;
    if (!has_header) {
        *header = (struct journal_header){.frames_bytes = frames_bytes, .names_bytes = names_bytes};
        journal_note_damage(process, RING_SUFFIX, 0, descriptor < 0 ? error : NULL);
    }
    uint64_t all_bytes = bytes_of(process, RING_SUFFIX) + frames_bytes + names_bytes;
    process->most_threads = earlier(SPARE_THREADS + all_bytes / LEAST_BYTES_PER_THREAD, MAX_LOCATIONS);
    take_last_beat(process);
    journal_thread_at(process, 0);
    struct ring_copies rings = journal_copy_rings(process, descriptor);

    struct journal_header later = *header;
    read_exactly(has_header ? descriptor : -1, &later, sizeof later, 0);
    journal_index_frames(process, later.frames_bytes);
    read_exactly(has_header ? descriptor : -1, &later, sizeof later, 0);
    bool good = journal_load_names(process, later.names_bytes, error);
    journal_place_rings(process, rings);
    put_samples_last(process);
    if (header->state != JOURNAL_RECORDING && header->end_checksum && header->end_checksum != checksum_of_end(header)) {
        journal_note_damage(process, RING_SUFFIX, offsetof(struct journal_header, end_ticks), NULL);
        header->end_ticks = process->last_beat.ticks;
        header->exit_status = EXIT_STATUS_UNKNOWN;
    }
    if (good && header->state == JOURNAL_RECORDING)
        find_cause_of_death(process, descriptor, rings.lack_writes);
    process->alive = good && is_alive(process, descriptor);
    return good;
}

/* A process writes its magic number before its first ring, so without either it has recorded nothing. */
static bool never_started(const struct journal_process *process, uint64_t ring_file_bytes) {
    return process->header.magic[0] == '\0' && ring_file_bytes < sizeof(struct ring) &&
           bytes_of(process, FRAMES_SUFFIX) == 0;
}

static void note_unreadable(struct journal_processes *processes, const char *path, const struct error *error) {
    *MUST_ADD(&processes->unreadable) = (struct flaw){must_copy(path), must_copy(error->message), NONE, true};
}

/* It takes over `base`. */
static void load_process(char *base, struct journal_processes *processes) {
    struct journal_process process = {.base = base};
    char *path = must_format("%s" RING_SUFFIX, base);
    uint64_t size = 0;
    struct error error;
    int descriptor = inner_file_open(path, &size, &error);
    read_exactly(descriptor, &process.header, sizeof process.header, 0);
    bool is_newer = memcmp(process.header.magic, JOURNAL_MAGIC, sizeof process.header.magic) == 0 &&
                    process.header.version > JOURNAL_VERSION;
    if (is_newer) {
        error_set(&error, "%s is a journal of format %" PRIu32 ", and this spur reads up to %d. Use a newer spur", path,
                  process.header.version, JOURNAL_VERSION);
        processes->newer = error;
    }
    if (descriptor >= 0 && never_started(&process, size)) {
        free_process(&process);
    } else if (!is_newer && load_started_process(&process, descriptor, &error)) {
        *MUST_ADD(&processes->list) = process;
    } else {
        note_unreadable(processes, path, &error);
        free_process(&process);
    }
    if (descriptor >= 0)
        close(descriptor);
    free(path);
}

bool journal_renew_process(struct journal_process *process) {
    char *path = must_format("%s" RING_SUFFIX, process->base);
    uint64_t size = 0;
    struct error ignored;
    int descriptor = inner_file_open(path, &size, &ignored);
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

/* A process's files stand together in the listing, and any of them may be missing. */
void journal_load_processes(const char *rank_folder, struct journal_processes *processes) {
    struct listing listing = {0};
    struct error error;
    if (!is_no_link(rank_folder, &error) || !folder_list(rank_folder, &listing, &error))
        note_unreadable(processes, rank_folder, &error);
    const char *last = "";
    size_t first = processes->list.count;
    for (size_t i = 0; i < listing.names.count; i++) {
        char *name = listing.names.items[i];
        if (!ends_with(name, RING_SUFFIX) && !ends_with(name, FRAMES_SUFFIX) && !ends_with(name, NAMES_SUFFIX))
            continue;
        *strrchr(name, '.') = '\0';
        if (strcmp(name, last) != 0)
            load_process(must_format("%s/%s", rank_folder, name), processes);
        last = name;
    }
    bool has_records = false;
    for (size_t i = first; i < processes->list.count; i++)
        has_records |= !processes->list.items[i].is_only_sampled;
    for (size_t i = first; i < processes->list.count; i++)
        processes->list.items[i].is_bystander = has_records && processes->list.items[i].is_only_sampled;
    listing_free(&listing);
}

bool journal_has_ended(const struct journal_processes *processes, struct error *error) {
    for (size_t i = 0; i < processes->list.count; i++) {
        const struct journal_process *process = &processes->list.items[i];
        if (process->alive && !process->is_bystander)
            return FAIL(error, "process %" PRIu64 " on %s is still running", process->numbers.pid, process->host);
    }
    return true;
}

void journal_free_processes(struct journal_processes *processes) {
    for (size_t i = 0; i < processes->list.count; i++)
        free_process(&processes->list.items[i]);
    for (size_t i = 0; i < processes->unreadable.count; i++) {
        free(processes->unreadable.items[i].file);
        free(processes->unreadable.items[i].text);
    }
    free(processes->unreadable.items);
    free(processes->list.items);
    *processes = (struct journal_processes){0};
}
