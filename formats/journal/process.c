/* Takes the snapshot in the reverse of the order in which the process writes: rings, then the tail, then the rest of
 * the log. So a record that left a ring meanwhile is found in a frame, and everything that a record names is defined.
 */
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

static bool has_only_samples(const struct journal_process *process) {
    bool has_records = false;
    bool has_samples = false;
    for (const struct journal_thread *thread = process->threads.items;
         thread < process->threads.items + process->threads.count; thread++) {
        has_samples |= thread->source.name != NULL;
        has_records |= !thread->source.name && (thread->frames.count > 0 || thread->ring || thread->totals.frame_count);
    }
    bool has_stopped = process->header.state == JOURNAL_STOPPED;
    return (has_records ? has_only_libc_calls(process) : has_samples || has_stopped) && process->world.size == 0;
}

void journal_put_samples_last(struct journal_process *process) {
    struct placed_thread *order = must_allocate(process->threads.count, sizeof *order);
    for (uint32_t i = 0; i < process->threads.count; i++) {
        const struct journal_thread *thread = &process->threads.items[process->places.items[i]];
        order[i] = (struct placed_thread){thread->source.name ? later(thread->serial, 1) : 0, i, *thread};
    }
    sort_items(order, process->threads.count, sizeof *order, compare_places);
    for (uint32_t place = 0; place < process->threads.count; place++) {
        process->threads.items[place] = order[place].thread;
        process->places.items[order[place].index] = place;
    }
    free(order);
}

void journal_note_damage(struct journal_process *process, enum journal_part part, uint64_t offset,
                         const struct error *cause) {
    if (!process->damaged_path) {
        process->damaged_path = process->paths[part];
        error_set(&process->damage, "%s is damaged or cut short at byte %" PRIu64, process->damaged_path, offset);
        process->damage = cause ? *cause : process->damage;
    }
    *(part == PART_NAMES ? &process->lost_names : &process->lost_slots) = true;
}

static bool is_of_version_1(const struct journal_process *process) {
    return process->file.number == NONE;
}

/* Of a file in the same folder as the process's. The caller frees it. */
static char *path_beside(const struct journal_process *process, const char *name) {
    return must_format("%.*s%s", (int)(basename(process->base) - process->base), process->base, name);
}

static bool was_seen_to_end(const struct journal_process *process) {
    char *name = is_of_version_1(process) ? must_copy("done") : must_format("%" PRIu32 DONE_SUFFIX, process->file.rank);
    char *marker = path_beside(process, name);
    bool seen = path_exists(marker);
    free(marker);
    free(name);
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
    return (uint64_t)time(NULL) <
           last_beat_unix_ns(process) / 1000000000 + SILENCE_OF_THE_DEAD_S + process->header.save_period_s;
}

struct journal_process journal_new_process(struct journal_file file, char *base) {
    static const char *const suffixes[PART_COUNT] = {RING_SUFFIX, FRAMES_SUFFIX, NAMES_SUFFIX};
    struct journal_process process = {.file = file, .base = base};
    for (int part = 0; part < PART_COUNT; part++)
        process.paths[part] = must_format("%s%s", base, is_of_version_1(&process) ? suffixes[part] : PROCESS_SUFFIX);
    return process;
}

void journal_free_process(struct journal_process *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        free(process->threads.items[i].name);
        free(process->threads.items[i].source.name);
        free(process->threads.items[i].frames.items);
        free(process->threads.items[i].ring);
    }
    free(process->threads.items);
    free(process->places.items);
    free(process->base);
    for (int part = 0; part < PART_COUNT; part++)
        free(process->paths[part]);
    free(process->ring_offsets.items);
    free(process->totals.items);
    free(process->entries.bytes.items);
    journal_free_names(process);
}

/* A worker that its program dismissed has ended as was meant, unless it took unsaved records along. */
static void find_cause_of_death(struct journal_process *process, int descriptor, bool lacks_writes) {
    char *path = path_beside(process, is_of_version_1(process) ? "../" DEATHS_NAME : DEATHS_NAME);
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
        journal_note_damage(process, PART_RINGS, offsetof(struct journal_header, beats), NULL);
    }
}

static bool has_header(const struct journal_header *header) {
    return memcmp(header->magic, JOURNAL_MAGIC, sizeof header->magic) == 0 && header->state <= JOURNAL_STOPPED;
}

/* The header as it is by now. Without one, all of each file counts. */
static struct journal_header later_header(const struct journal_process *process, int descriptor) {
    struct journal_header header = process->header;
    if (has_header(&header))
        read_at(descriptor, &header, sizeof header, 0);
    return header;
}

static bool read_file_of_version_1(struct journal_process *process, enum journal_part part, uint64_t whole_bytes,
                                   struct error *error) {
    uint64_t file_bytes = 0;
    int descriptor = inner_file_open(process->paths[part], &file_bytes, error);
    if (descriptor < 0 && whole_bytes > 0)
        journal_note_damage(process, part, 0, error);
    if (descriptor < 0)
        return false;
    journal_read_log(process, part, descriptor, has_header(&process->header) ? whole_bytes : file_bytes);
    close(descriptor);
    return true;
}

static bool read_parts(struct journal_process *process, int descriptor, struct ring_copies *rings,
                       struct error *error) {
    if (is_of_version_1(process)) {
        *rings = journal_copy_rings(process, descriptor);
        read_file_of_version_1(process, PART_FRAMES, later_header(process, descriptor).whole_bytes, error);
        return read_file_of_version_1(process, PART_NAMES, later_header(process, descriptor).names_bytes, error);
    }
    process->read_bytes[PART_FRAMES] = later(process->read_bytes[PART_FRAMES], process->header.log_offset);
    journal_read_log(process, PART_FRAMES, descriptor, process->header.whole_bytes);
    *rings = journal_copy_rings(process, descriptor);
    struct journal_header header = later_header(process, descriptor);
    if (header.segments[0].offset > 0 || header.totals_count > 0) {
        journal_read_tail(process, descriptor);
        header = later_header(process, descriptor);
    }
    journal_read_log(process, PART_FRAMES, descriptor, header.whole_bytes);
    return descriptor >= 0;
}

static bool load_started_process(struct journal_process *process, int descriptor, uint64_t file_bytes,
                                 struct error *error) {
    struct journal_header *header = &process->header;
    if (!has_header(header)) {
        *header = (struct journal_header){.whole_bytes = file_bytes};
        journal_note_damage(process, PART_RINGS, 0, descriptor < 0 ? error : NULL);
    }
    for (int part = PART_FRAMES; is_of_version_1(process) && part < PART_COUNT; part++)
        file_bytes += tree_bytes(process->paths[part]);
    process->most_threads = earlier(SPARE_THREADS + file_bytes / LEAST_BYTES_PER_THREAD, MAX_LOCATIONS);
    take_last_beat(process);
    journal_thread_at(process, 0);
    struct ring_copies rings = {0};
    bool good = read_parts(process, descriptor, &rings, error) &&
                (process->host || FAIL(error, "%s is damaged at its start", process->paths[PART_NAMES]));
    journal_sort_frames(process);
    journal_place_rings(process, rings);
    /* Without the header, nothing says whether a ring holds its thread's last records. */
    for (size_t i = 0; !has_header(header) && i < process->threads.count; i++)
        process->threads.items[i].has_ring = false;
    process->is_only_sampled = has_only_samples(process);
    journal_put_samples_last(process);
    if (header->state != JOURNAL_RECORDING && header->end_checksum && header->end_checksum != checksum_of_end(header)) {
        journal_note_damage(process, PART_RINGS, offsetof(struct journal_header, end_ticks), NULL);
        header->end_ticks = process->last_beat.ticks;
        header->exit_status = EXIT_STATUS_UNKNOWN;
    }
    if (good && header->state == JOURNAL_RECORDING)
        find_cause_of_death(process, descriptor, rings.lack_writes);
    process->alive = good && is_alive(process, descriptor);
    return good;
}

/* A process writes its magic number before its first ring, so without either it has recorded nothing. */
bool journal_has_started(const struct journal_header *header, uint64_t file_bytes) {
    return header->magic[0] != '\0' || file_bytes >= sizeof(struct ring);
}

void journal_load_process(struct journal_file file, char *base, struct journal_processes *processes) {
    struct journal_process process = journal_new_process(file, base);
    const char *path = process.paths[PART_RINGS];
    uint64_t size = 0;
    struct error error;
    int descriptor = inner_file_open(path, &size, &error);
    read_at(descriptor, &process.header, sizeof process.header, 0);
    process.keeps_entries = processes->keeps_entries;
    bool is_newer = memcmp(process.header.magic, JOURNAL_MAGIC, sizeof process.header.magic) == 0 &&
                    process.header.version > JOURNAL_VERSION;
    if (is_newer) {
        error_set(&error, "%s is a journal of format %" PRIu32 ", and this spur reads up to %d. Use a newer spur", path,
                  process.header.version, JOURNAL_VERSION);
        processes->newer = error;
    }
    if (descriptor >= 0 && !journal_has_started(&process.header, size) &&
        !(is_of_version_1(&process) && tree_bytes(process.paths[PART_FRAMES]) > 0)) {
        journal_free_process(&process);
    } else if (!is_newer && load_started_process(&process, descriptor, size, &error)) {
        *MUST_ADD(&processes->list) = process;
    } else {
        *MUST_ADD(&processes->unreadable) = (struct flaw){must_copy(path), must_copy(error.message), NONE, true};
        journal_free_process(&process);
    }
    if (descriptor >= 0)
        close(descriptor);
}

bool journal_renew_process(struct journal_process *process) {
    uint64_t size = 0;
    uint64_t totals_count = process->header.totals_count;
    struct error ignored;
    int descriptor = inner_file_open(process->paths[PART_RINGS], &size, &ignored);
    if (descriptor < 0)
        return false;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct journal_thread *thread = &process->threads.items[i];
        free(thread->ring);
        thread->ring = NULL;
        thread->has_ring = false;
    }
    process->has_grown = true;
    bool good = read_at(descriptor, &process->header, sizeof process->header, 0) > 0 &&
                load_started_process(process, descriptor, size, &ignored);
    close(descriptor);
    return good && process->header.totals_count == totals_count;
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
        journal_free_process(&processes->list.items[i]);
    for (size_t i = 0; i < processes->unreadable.count; i++) {
        free(processes->unreadable.items[i].file);
        free(processes->unreadable.items[i].text);
    }
    free(processes->unreadable.items);
    free(processes->list.items);
    *processes = (struct journal_processes){0};
}
