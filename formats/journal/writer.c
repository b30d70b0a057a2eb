/* The file of a process: its header, its log, and the areas in that. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/file_system.h"
#include "formats/journal/folder.h"
#include "formats/journal/writer_parts.h"

static bool open_file(struct journal_writer *writer, int flags) {
    int descriptor = open(writer->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0666);
    return descriptor >= 0 && descriptor_keep(&writer->descriptor, descriptor);
}

static bool lock_file(const struct journal_writer *writer) {
    return flock(writer->descriptor.number, LOCK_EX | LOCK_NB) == 0;
}

static bool fail_to_write(const struct journal_writer *writer, struct error *error) {
    return FAIL_SYSTEM(error, "cannot write %s", writer->path);
}

/* Makes sure that the file is open. Once is enough for the writes that follow directly. */
static bool check_descriptor(struct journal_writer *writer, struct error *error) {
    struct stat status;
    if (fstat(writer->descriptor.number, &status) == 0 && status.st_dev == writer->descriptor.device &&
        status.st_ino == writer->descriptor.inode) {
        writer->is_removed = status.st_nlink == 0;
        return true;
    }
    if (!open_file(writer, 0))
        return fail_to_write(writer, error);
    /* Without a mapping, the lock went with the descriptor that the program closed. */
    if (writer->is_locked)
        lock_file(writer);
    return true;
}

static bool may_reach(const struct journal_writer *writer, uint64_t size, struct error *error) {
    errno = EFBIG;
    return file_size_is_allowed(size) || fail_to_write(writer, error);
}

bool journal_write(struct journal_writer *writer, uint64_t offset, const void *bytes, size_t size,
                   struct error *error) {
    writer->is_undelivered = true;
    return may_reach(writer, offset + size, error) &&
           (write_at(writer->descriptor.number, bytes, size, offset) || fail_to_write(writer, error));
}

static bool allocate(struct journal_writer *writer, uint64_t offset, size_t size, struct error *error) {
    if (!may_reach(writer, offset + size, error))
        return false;
    do
        errno = posix_fallocate(writer->descriptor.number, (off_t)offset, (off_t)size);
    while (errno == EINTR);
    return errno == 0 || fail_to_write(writer, error);
}

/* The blocks are allocated first: a store into a hole on a full disk would raise SIGBUS. */
void *journal_map(struct journal_writer *writer, uint64_t offset, size_t size, struct error *error) {
    if (!allocate(writer, offset, size, error))
        return NULL;
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->descriptor.number, (off_t)offset);
    if (part == MAP_FAILED) {
        fail_to_write(writer, error);
        return NULL;
    }
    madvise(part, size, MADV_DONTFORK);
    return part;
}

/* The log */

static bool append(struct journal_writer *writer, const void *bytes, size_t size, struct error *error) {
    uint64_t offset = writer->header->whole_bytes;
    if (size > 0 && !journal_write(writer, offset, bytes, size, error))
        return false;
    __atomic_store_n(&writer->header->whole_bytes, offset + size, __ATOMIC_RELEASE);
    return true;
}

/* All writing begins with this. */
static bool write_pending(struct journal_writer *writer, struct error *error) {
    bool good = check_descriptor(writer, error) && append(writer, writer->pending, writer->pending_bytes, error);
    writer->pending_bytes = good ? 0 : writer->pending_bytes;
    return good;
}

/* After an exit, nothing waits for the next save. */
static bool save_if_ended(struct journal_writer *writer, struct error *error) {
    return !writer->in_memory || writer->header->state == JOURNAL_RECORDING || journal_save(writer, error);
}

bool journal_define_all(struct journal_writer *writer, const struct entry *entries, size_t count, struct error *error) {
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        if (writer->pending_bytes + ENTRY_MAX_BYTES > sizeof writer->pending && !write_pending(writer, error))
            return false;
        writer->pending_bytes += entry_encode(entry, writer->pending + writer->pending_bytes);
    }
    return writer->in_memory ? save_if_ended(writer, error) : write_pending(writer, error);
}

bool journal_append_frame(struct journal_writer *writer, const uint8_t *frame, size_t size, struct error *error) {
    return write_pending(writer, error) && append(writer, frame, size, error) && save_if_ended(writer, error);
}

/* Areas */

static uint64_t in_pages(uint64_t bytes) {
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

/* Writes the entry of an area at that offset, and gives the end of both. It counts once the log's end is moved there.
 */
static bool announce_area(struct journal_writer *writer, uint64_t offset, struct area_numbers area, uint64_t *end,
                          struct error *error) {
    uint64_t start = writer->header->whole_bytes;
    area.bytes += offset - start;
    *end = start + area.bytes;
    size_t size = entry_encode(&(struct entry){ENTRY_AREA, .area = area}, writer->pending);
    return journal_write(writer, start, writer->pending, size, error);
}

/* A ring in memory has its place in the file allocated too, so that it can be saved when the disk has filled up. */
struct ring *journal_add_ring(struct journal_writer *writer, struct error *error) {
    if (!write_pending(writer, error))
        return NULL;
    uint64_t bytes = writer->header->ring_stride_bytes;
    uint64_t offset = in_pages(writer->header->whole_bytes + AREA_ENTRY_BYTES);
    uint64_t end = 0;
    struct ring *ring = !announce_area(writer, offset, (struct area_numbers){bytes, bytes}, &end, error) ? NULL
                        : !writer->in_memory                     ? journal_map(writer, offset, bytes, error)
                        : allocate(writer, offset, bytes, error) ? memory_ring_add(writer, offset, error)
                                                                 : NULL;
    if (ring) {
        ring->state.thread = UINT32_MAX;
        __atomic_store_n(&writer->header->whole_bytes, end, __ATOMIC_RELEASE);
    }
    return ring;
}

/* It stays a hole until it is used. Its last byte is written, so that the file is as long as the log. */
bool journal_move_area(struct journal_writer *writer, struct area *area, uint64_t bytes, struct error *error) {
    if (!write_pending(writer, error))
        return false;
    uint64_t offset = writer->header->whole_bytes + AREA_ENTRY_BYTES;
    uint64_t end = 0;
    if (!announce_area(writer, offset, (struct area_numbers){bytes, 0}, &end, error) ||
        !journal_write(writer, end - 1, "", 1, error))
        return false;
    __atomic_store_n(&writer->header->whole_bytes, end, __ATOMIC_RELEASE);
    __atomic_store_n(&area->used_bytes, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&area->offset, offset, __ATOMIC_RELEASE);
    return true;
}

static bool fill_area(struct journal_writer *writer, struct area *area, uint64_t from, const uint8_t *bytes,
                      size_t size, struct error *error) {
    if (!write_pending(writer, error) || !journal_write(writer, area->offset + from, bytes, size, error))
        return false;
    __atomic_store_n(&area->used_bytes, from + size, __ATOMIC_RELEASE);
    return true;
}

bool journal_add_to_segment(struct journal_writer *writer, unsigned segment, const uint8_t *frame, size_t size,
                            struct error *error) {
    struct area *area = &writer->header->segments[segment];
    return fill_area(writer, area, area->used_bytes, frame, size, error) && save_if_ended(writer, error);
}

/* The file's header must know of it before anything is written over those segments. */
bool journal_replace_totals(struct journal_writer *writer, const uint8_t *totals, size_t size, unsigned segments,
                            struct error *error) {
    struct journal_header *header = writer->header;
    if (!fill_area(writer, journal_earlier_totals(writer), 0, totals, size, error))
        return false;
    __atomic_store_n(&header->totals_count, header->totals_count + 1, __ATOMIC_RELEASE);
    for (unsigned i = 0; i < MOST_SEGMENTS; i++)
        if (segments >> i & 1)
            __atomic_store_n(&header->segments[i].used_bytes, 0, __ATOMIC_RELEASE);
    return !writer->in_memory || journal_write(writer, 0, header, sizeof *header, error);
}

/* Start and end */

static bool has_process(struct journal_writer *writer, const char *folder, uint32_t rank, uint32_t number) {
    return path_of_process(writer->path, folder, rank, number, PROCESS_SUFFIX) && access(writer->path, F_OK) == 0;
}

/* A script may start thousands, so it does not ask for each. */
static uint32_t count_processes(struct journal_writer *writer, const char *folder, uint32_t rank, uint32_t known) {
    uint32_t step = 1;
    for (; has_process(writer, folder, rank, known + step - 1); step *= 2)
        known += step;
    while ((step /= 2) > 0)
        known += has_process(writer, folder, rank, known + step - 1) ? step : 0;
    return known;
}

/* On a file system without locks, the first process takes a file of its own as all others do. */
static bool take_over_file(struct journal_writer *writer) {
    if (!open_file(writer, 0))
        return false;
    int descriptor = writer->descriptor.number;
    if (file_awaits_process(descriptor) && lock_file(writer) && file_awaits_process(descriptor))
        return true;
    close(descriptor);
    writer->descriptor = (struct kept_descriptor){.number = -1};
    return false;
}

static bool create_file(struct journal_writer *writer, const char *folder, uint32_t rank) {
    for (writer->number = 0;; writer->number = count_processes(writer, folder, rank, writer->number + 1)) {
        if (!path_of_process(writer->path, folder, rank, writer->number, PROCESS_SUFFIX))
            return false;
        if (open_file(writer, O_CREAT | O_EXCL))
            return true;
        if (errno != EEXIST)
            return false;
        if (writer->number == 0 && take_over_file(writer))
            return true;
    }
}

bool journal_create(struct journal_writer *writer, const char *folder, const struct process_numbers *process,
                    struct error *error) {
    writer->header = NULL;
    writer->memory_rings = NULL;
    writer->descriptor = (struct kept_descriptor){.number = -1};
    writer->pending_bytes = 0;
    writer->is_removed = false;
    if (!create_file(writer, folder, (uint32_t)process->launcher_rank))
        return FAIL_SYSTEM(error, "cannot create a journal in %s", folder);

    enum file_system file_system = file_system_of(writer->descriptor.number);
    writer->in_memory = file_system != FILE_SYSTEM_LOCAL;
    writer->needs_delivery = file_system == FILE_SYSTEM_CACHING;
    struct journal_header *header =
        writer->in_memory ? &writer->header_in_memory : journal_map(writer, 0, in_pages(1), error);
    if (!header)
        return false;
    uint64_t log_offset = in_pages(1) + SHARED_WORDS * sizeof(uint64_t);
    /* A mapping keeps the lock alive, even if the program closes the descriptor. */
    *header = (struct journal_header){.version = JOURNAL_VERSION,
                                      .log_offset = log_offset,
                                      .ring_stride_bytes = in_pages(sizeof(struct ring)),
                                      .locked = writer->is_locked = lock_file(writer),
                                      .whole_bytes = log_offset,
                                      .beats = {{process->start_ticks, process->start_monotonic_ns}},
                                      .save_period_s = writer->in_memory ? save_period_s() : 0};
    writer->header = header;

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct entry entry = {.kind = ENTRY_PROCESS, .text = host, .text_bytes = strlen(host)};
    entry.process = *process;
    entry.process.has_rings_in_memory = writer->in_memory;
    if (!journal_define(writer, &entry, error))
        return false;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(header->magic, JOURNAL_MAGIC, sizeof header->magic);
    return journal_save(writer, error);
}

void journal_beat(struct journal_writer *writer, struct clock_pair now) {
    uint64_t next = writer->header->beat_count + 1;
    writer->header->beats[next % 2] = now;
    writer->header->beat_checksums[next % 2] = checksum_of_beat(now);
    __atomic_store_n(&writer->header->beat_count, next, __ATOMIC_RELEASE);
}

/* A kill may come between any two writes. The header goes before the rings, and so counts the frames that cover each
 * one that was emptied. It is written even if entries cannot be, since it says that recording has stopped. */
bool journal_save(struct journal_writer *writer, struct error *error) {
    if (!check_descriptor(writer, error))
        return false;
    if (!writer->in_memory)
        return true;
    bool has_entries = append(writer, writer->pending, writer->pending_bytes, error);
    writer->pending_bytes = has_entries ? 0 : writer->pending_bytes;
    return journal_write(writer, 0, writer->header, sizeof *writer->header, error) && has_entries &&
           memory_rings_save(writer, error);
}

int journal_prepare_delivery(struct journal_writer *writer, bool on_any_disk) {
    /* Nothing says when a mapped ring has changed. */
    bool is_due = (writer->needs_delivery || on_any_disk) && (writer->is_undelivered || !writer->in_memory);
    writer->is_undelivered &= !is_due;
    return is_due ? writer->descriptor.number : -1;
}

bool journal_deliver(const struct journal_writer *writer, int descriptor, struct error *error) {
    /* Any other failure means that the file system has no such call, or that the program closed the descriptor. */
    return descriptor < 0 || fdatasync(descriptor) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EIO && errno != ESTALE) || fail_to_write(writer, error);
}

void journal_end(struct journal_writer *writer, enum journal_state state, struct clock_pair now, int64_t exit_status) {
    if (writer->header->state != JOURNAL_RECORDING)
        return;
    journal_beat(writer, now);
    writer->header->end_ticks = now.ticks;
    writer->header->exit_status = exit_status;
    writer->header->end_checksum = checksum_of_end(writer->header);
    __atomic_store_n(&writer->header->state, state, __ATOMIC_RELEASE);
    struct error ignored;
    journal_save(writer, &ignored);
}

void journal_resume(struct journal_writer *writer) {
    __atomic_store_n(&writer->header->state, JOURNAL_RECORDING, __ATOMIC_RELEASE);
    struct error ignored;
    journal_save(writer, &ignored);
}

void journal_release(struct journal_writer *writer, bool mapped) {
    if (descriptor_is_ours(&writer->descriptor))
        close(writer->descriptor.number);
    if (mapped && writer->header && !writer->in_memory)
        munmap(writer->header, in_pages(1));
    writer->header = NULL;
}
