/* The three files of a process. */
#include "formats/journal/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/file_system.h"
#include "formats/journal/folder.h"

struct memory_ring {
    struct ring ring;
    struct ring_state saved; /* what the file has */
    uint32_t settled_slots;  /* of those, the ones that the thread will not change */
    uint64_t offset;
    struct memory_ring *next;
};

static const struct ring_state free_ring = {.thread = UINT32_MAX};

/* Of the files that were last kept under the first numbers aside. Shells have no threads, and so no more than these. */
static uint64_t kept_identities[32];

static uint64_t *kept_identity(int descriptor) {
    size_t place = (size_t)descriptor - LOWEST_ASIDE_DESCRIPTOR;
    return place < sizeof kept_identities / sizeof *kept_identities ? &kept_identities[place] : NULL;
}

static uint64_t identity_of(const struct stat *status) {
    return (uint64_t)status->st_dev << 40 ^ status->st_ino;
}

bool descriptor_is_kept_file(int descriptor) {
    const uint64_t *identity = kept_identity(descriptor);
    struct stat status;
    return identity && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           identity_of(&status) == __atomic_load_n(identity, __ATOMIC_RELAXED);
}

bool descriptor_keep(struct kept_descriptor *kept, int descriptor) {
    descriptor = descriptor_move_aside(descriptor);
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        close(descriptor);
        return false;
    }
    *kept = (struct kept_descriptor){descriptor, status.st_dev, status.st_ino};
    uint64_t *identity = kept_identity(descriptor);
    if (identity)
        __atomic_store_n(identity, identity_of(&status), __ATOMIC_RELAXED);
    return true;
}

bool descriptor_is_ours(const struct kept_descriptor *kept) {
    struct stat status;
    return fstat(kept->number, &status) == 0 && status.st_dev == kept->device && status.st_ino == kept->inode;
}

bool file_size_is_allowed(uint64_t size_bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes <= limit.rlim_cur;
}

static bool open_file(struct journal_file *file, int flags) {
    int descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (descriptor < 0 || !descriptor_keep(&file->descriptor, descriptor))
        return false;
    /* Without a mapping, the lock went with the descriptor that the program closed. */
    if (file->is_locked)
        flock(file->descriptor.number, LOCK_EX | LOCK_NB);
    return true;
}

/* Makes sure that the file is open, and that it may grow to `size` without SIGXFSZ. */
static bool prepare(struct journal_file *file, uint64_t size) {
    if (!file_size_is_allowed(size)) {
        errno = EFBIG;
        return false;
    }
    return descriptor_is_ours(&file->descriptor) || open_file(file, 0);
}

static bool write_part(struct journal_file *file, uint64_t offset, const void *bytes, size_t size,
                       struct error *error) {
    file->is_undelivered = true;
    return (prepare(file, offset + size) && write_at(file->descriptor.number, bytes, size, offset)) ||
           FAIL_SYSTEM(error, "cannot write %s", file->path);
}

/* After an exit, nothing waits for the next save. */
static bool save_if_ended(struct journal_writer *writer, struct error *error) {
    return writer->header->state == JOURNAL_RECORDING || journal_save(writer, error);
}

static bool append(struct journal_file *file, uint64_t *whole_bytes, const void *bytes, size_t size,
                   struct error *error) {
    uint64_t offset = *whole_bytes;
    if (!write_part(file, offset, bytes, size, error))
        return false;
    __atomic_store_n(whole_bytes, offset + size, __ATOMIC_RELEASE);
    return true;
}

static bool allocate_part(struct journal_file *file, uint64_t offset, size_t size, struct error *error) {
    if (prepare(file, offset + size)) {
        do
            errno = posix_fallocate(file->descriptor.number, (off_t)offset, (off_t)size);
        while (errno == EINTR);
        if (errno == 0)
            return true;
    }
    return FAIL_SYSTEM(error, "cannot write %s", file->path);
}

/* The blocks are allocated first: a store into a hole on a full disk would raise SIGBUS. */
static void *map_part(struct journal_file *file, uint64_t offset, size_t size, struct error *error) {
    if (!allocate_part(file, offset, size, error))
        return NULL;
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor.number, (off_t)offset);
    if (part == MAP_FAILED) {
        error_set_system(error, "cannot write %s", file->path);
        return NULL;
    }
    madvise(part, size, MADV_DONTFORK);
    return part;
}

/* Its place in the file is allocated too, so that it can be saved when the disk has filled up. */
static struct ring *add_memory_ring(struct journal_writer *writer, uint64_t offset, struct error *error) {
    if (!allocate_part(&writer->ring, offset, writer->header->ring_stride_bytes, error) ||
        !write_part(&writer->ring, offset, &free_ring, sizeof free_ring, error))
        return NULL;
    struct memory_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED) {
        error_set_system(error, "cannot allocate a ring");
        return NULL;
    }
    madvise(ring, sizeof *ring, MADV_DONTFORK);
    ring->saved = free_ring;
    ring->offset = offset;
    ring->next = writer->memory_rings;
    writer->memory_rings = ring;
    return &ring->ring;
}

static bool save_state(struct journal_file *file, struct memory_ring *ring, struct ring_state state,
                       struct error *error) {
    if (memcmp(&state, &ring->saved, sizeof state) != 0 && !write_part(file, ring->offset, &state, sizeof state, error))
        return false;
    ring->saved = state;
    return true;
}

/* The kernel's copy could tear a value that changes under it. */
static void steady_slots(struct journal_writer *writer, const struct memory_ring *ring, uint32_t first,
                         uint32_t count) {
    for (uint32_t at = first; at < first + count; at++) {
        writer->steady.tags[at] = __atomic_load_n(&ring->ring.slots.tags[at], __ATOMIC_ACQUIRE);
        writer->steady.values[at] = __atomic_load_n(&ring->ring.slots.values[at], __ATOMIC_RELAXED);
    }
}

static bool save_range(struct journal_writer *writer, const struct memory_ring *ring, uint32_t first, uint32_t count,
                       struct error *error) {
    const uint32_t *tags = &writer->steady.tags[first];
    const uint64_t *values = &writer->steady.values[first];
    return write_part(&writer->ring, ring->offset + offsetof(struct ring, slots.tags) + first * sizeof *tags, tags,
                      count * sizeof *tags, error) &&
           write_part(&writer->ring, ring->offset + offsetof(struct ring, slots.values) + first * sizeof *values,
                      values, count * sizeof *values, error);
}

/* Its first slot goes last, and only if the thread has not begun to overwrite the notice meanwhile. */
static bool save_notice(struct journal_writer *writer, const struct memory_ring *ring, struct error *error) {
    uint32_t at = ring->saved.used;
    if (at == RING_SLOTS)
        return true;
    steady_slots(writer, ring, at, 1);
    uint32_t count = notice_slot_count(&ring->saved, writer->steady.tags[at], writer->steady.values[at]);
    if (count == 0)
        return true;
    steady_slots(writer, ring, at + 1, count - 1);
    return save_range(writer, ring, at + 1, count - 1, error) &&
           (__atomic_load_n(&ring->ring.slots.tags[at], __ATOMIC_ACQUIRE) != writer->steady.tags[at] ||
            save_range(writer, ring, at, 1, error));
}

static bool is_still_steady(const struct journal_writer *writer, const struct memory_ring *ring, uint32_t first,
                            uint32_t used) {
    while (first < used &&
           __atomic_load_n(&ring->ring.slots.tags[first], __ATOMIC_ACQUIRE) == writer->steady.tags[first])
        first++;
    return first == used;
}

static uint32_t used_up_to(const struct memory_ring *ring, uint32_t most) {
    uint32_t used = __atomic_load_n(&ring->ring.state.used, __ATOMIC_ACQUIRE);
    return used < most ? used : most;
}

/* Writes the slots that are new or may have changed, and then their count. */
static bool save_slots(struct journal_writer *writer, struct memory_ring *ring, struct error *error) {
    struct ring_state state = {.thread = ring->ring.state.thread, .first_slot = ring->ring.state.first_slot};
    if (state.thread == free_ring.thread)
        return true;
    uint32_t first = 0;
    /* A thread that folds a loop seldom puts records of other kinds in the place of those that it has taken back. */
    do {
        state.used = used_up_to(ring, RING_SLOTS);
        first = ring->saved.used == 0 || ring->settled_slots > state.used ? 0 : ring->settled_slots;
        steady_slots(writer, ring, first, state.used - first);
        state.used = used_up_to(ring, state.used);
    } while (first > state.used || !is_still_steady(writer, ring, first, state.used));
    ring->settled_slots = first_changing_slot(writer->steady.tags, first, state.used);
    return save_range(writer, ring, first, state.used - first, error) &&
           save_state(&writer->ring, ring, state, error) && save_notice(writer, ring, error);
}

static bool create_file(struct journal_file *file, const char *base, const char *suffix) {
    errno = ENAMETOOLONG;
    return snprintf(file->path, sizeof file->path, "%s%s", base, suffix) < (int)sizeof file->path &&
           open_file(file, O_CREAT | O_EXCL);
}

static bool create_files(struct journal_writer *writer, const char *folder, const char *host,
                         const struct process_numbers *process) {
    char rank_folder[PATH_MAX];
    if (!folder_of_rank(rank_folder, folder, (uint32_t)process->launcher_rank) ||
        (mkdir(rank_folder, 0777) != 0 && errno != EEXIST))
        return false;
    errno = ELOOP;
    if (path_is_link(rank_folder))
        return false;
    /* A process id comes again after exec, or in another container. */
    for (unsigned attempt = 0;; attempt++) {
        char name[HOST_NAME_MAX + 48];
        char base[PATH_MAX];
        (void)snprintf(name, sizeof name, "%s-%" PRIu64 "-%u", host, process->pid, attempt);
        for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
            *slash = '_';
        if (!join_path(base, rank_folder, name))
            return false;
        if (create_file(&writer->ring, base, RING_SUFFIX))
            return create_file(&writer->frames, base, FRAMES_SUFFIX) && create_file(&writer->names, base, NAMES_SUFFIX);
        if (errno != EEXIST)
            return false;
    }
}

bool journal_create(struct journal_writer *writer, const char *folder, const struct process_numbers *process,
                    struct error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    writer->header = NULL;
    writer->memory_rings = NULL;
    writer->ring = writer->frames = writer->names = (struct journal_file){.descriptor.number = -1};
    if (!create_files(writer, folder, host, process))
        return FAIL_SYSTEM(error, "cannot create a journal in %s", folder);

    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    enum file_system file_system = file_system_of(writer->ring.descriptor.number);
    writer->in_memory = file_system != FILE_SYSTEM_LOCAL;
    writer->needs_delivery = file_system == FILE_SYSTEM_CACHING;
    writer->header_in_memory = (struct journal_header){0};
    struct journal_header *header =
        writer->in_memory ? &writer->header_in_memory : map_part(&writer->ring, 0, page_bytes, error);
    if (!header)
        return false;
    writer->header = header;
    header->version = JOURNAL_VERSION;
    header->first_ring_offset = page_bytes;
    header->ring_stride_bytes = (sizeof(struct ring) + page_bytes - 1) / page_bytes * page_bytes;
    header->beats[0] = (struct clock_pair){process->start_ticks, process->start_monotonic_ns};
    /* A mapping keeps the lock alive, even if the program closes the descriptor. */
    header->locked = writer->ring.is_locked = flock(writer->ring.descriptor.number, LOCK_EX | LOCK_NB) == 0;

    struct entry entry = {.kind = ENTRY_PROCESS, .text = host, .text_bytes = strlen(host)};
    entry.process = *process;
    entry.process.has_rings_in_memory = writer->in_memory;
    if (!journal_define(writer, &entry, error))
        return false;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(header->magic, JOURNAL_MAGIC, sizeof header->magic);
    return journal_save(writer, error);
}

bool journal_define_all(struct journal_writer *writer, const struct entry *entries, size_t count, struct error *error) {
    for (const struct entry *end = entries + count; entries < end;) {
        size_t size = 0;
        do
            size += entry_encode(entries++, writer->entry_bytes + size);
        while (entries < end && size + entries->text_bytes <= ENTRY_MAX_TEXT_BYTES);
        if (!append(&writer->names, &writer->header->names_bytes, writer->entry_bytes, size, error))
            return false;
    }
    return save_if_ended(writer, error);
}

struct ring *journal_add_ring(struct journal_writer *writer, struct error *error) {
    struct journal_header *header = writer->header;
    uint64_t offset = header->first_ring_offset + header->ring_count * header->ring_stride_bytes;
    struct ring *ring = writer->in_memory ? add_memory_ring(writer, offset, error)
                                          : map_part(&writer->ring, offset, header->ring_stride_bytes, error);
    if (ring) {
        ring->state.thread = UINT32_MAX;
        __atomic_store_n(&header->ring_count, header->ring_count + 1, __ATOMIC_RELEASE);
    }
    return ring;
}

bool journal_append_frame(struct journal_writer *writer, const uint8_t *frame, size_t size, struct error *error) {
    return append(&writer->frames, &writer->header->frames_bytes, frame, size, error) && save_if_ended(writer, error);
}

void journal_beat(struct journal_writer *writer, struct clock_pair now) {
    uint64_t next = writer->header->beat_count + 1;
    writer->header->beats[next % 2] = now;
    writer->header->beat_checksums[next % 2] = checksum_of_beat(now);
    __atomic_store_n(&writer->header->beat_count, next, __ATOMIC_RELEASE);
}

bool journal_save(struct journal_writer *writer, struct error *error) {
    if (!writer->in_memory)
        return true;
    /* A kill may come between any two writes. The header goes first, and so counts the frames that cover each ring
     * that was emptied. Those rings are then given up, all before any is filled, so that no thread ever has two. */
    bool good = write_part(&writer->ring, 0, writer->header, sizeof *writer->header, error);
    for (struct memory_ring *ring = writer->memory_rings; good && ring; ring = ring->next)
        if (ring->saved.thread != ring->ring.state.thread || ring->saved.first_slot != ring->ring.state.first_slot)
            good = save_state(&writer->ring, ring, free_ring, error);
    for (struct memory_ring *ring = writer->memory_rings; good && ring; ring = ring->next)
        good = save_slots(writer, ring, error);
    return good;
}

bool journal_is_removed(const struct journal_writer *writer) {
    struct stat status;
    return descriptor_is_ours(&writer->frames.descriptor) && fstat(writer->frames.descriptor.number, &status) == 0 &&
           status.st_nlink == 0;
}

struct journal_delivery journal_prepare_delivery(struct journal_writer *writer, bool on_any_disk) {
    /* The header goes last, since it counts the bytes of the others. */
    struct journal_file *files[] = {&writer->names, &writer->frames, &writer->ring};
    struct journal_delivery delivery;
    for (size_t i = 0; i < 3; i++) {
        /* Nothing says when a mapped ring has changed. */
        bool is_changed = files[i]->is_undelivered || (files[i] == &writer->ring && !writer->in_memory);
        bool due = writer->header && (writer->needs_delivery || on_any_disk) && is_changed && prepare(files[i], 0);
        delivery.descriptors[i] = due ? files[i]->descriptor.number : -1;
        delivery.paths[i] = files[i]->path;
        files[i]->is_undelivered &= !due;
    }
    return delivery;
}

bool journal_deliver(const struct journal_delivery *delivery, struct error *error) {
    /* Any other failure means that the file system has no such call, or that the program closed the descriptor. */
    for (size_t i = 0; i < 3; i++)
        if (delivery->descriptors[i] >= 0 && fdatasync(delivery->descriptors[i]) != 0 &&
            (errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == ESTALE))
            return FAIL_SYSTEM(error, "cannot write %s", delivery->paths[i]);
    return true;
}

struct ring *journal_settle_ring(struct journal_writer *writer, struct ring *ring) {
    if (writer->header->state != JOURNAL_EXITED)
        return ring;
    struct memory_ring **link = &writer->memory_rings;
    while (*link && &(*link)->ring != ring)
        link = &(*link)->next;
    struct error ignored;
    struct ring *mapped = *link && journal_save(writer, &ignored)
                              ? map_part(&writer->ring, (*link)->offset, writer->header->ring_stride_bytes, &ignored)
                              : NULL;
    if (!mapped)
        return ring;
    *link = (*link)->next;
    return mapped;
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
    struct journal_file *files[] = {&writer->ring, &writer->frames, &writer->names};
    for (size_t i = 0; i < 3; i++)
        if (descriptor_is_ours(&files[i]->descriptor))
            close(files[i]->descriptor.number);
    if (mapped && writer->header && !writer->in_memory)
        munmap(writer->header, writer->header->first_ring_offset);
    writer->header = NULL;
}
