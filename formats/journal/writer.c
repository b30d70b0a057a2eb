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
#include "formats/journal/folder.h"

/* Above the numbers that programs and shells name outright. */
enum { LOWEST_DESCRIPTOR = 100 };

static bool open_file(struct journal_file *file, int flags) {
    struct stat status;
    int descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (descriptor < 0)
        return false;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (moved >= 0) {
        close(descriptor);
        descriptor = moved;
    }
    if (fstat(descriptor, &status) != 0) {
        close(descriptor);
        return false;
    }
    file->descriptor = descriptor;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return true;
}

static bool still_ours(const struct journal_file *file) {
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

/* Makes sure that the file is open, and that it may grow to `size` without SIGXFSZ. */
static bool prepare(struct journal_file *file, uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    return still_ours(file) || open_file(file, 0);
}

static bool append(struct journal_file *file, uint64_t *whole_bytes, const void *bytes, size_t size,
                   struct error *error) {
    uint64_t offset = *whole_bytes;
    if (!prepare(file, offset + size) || !write_at(file->descriptor, bytes, size, offset))
        return FAIL_SYSTEM(error, "cannot write %s", file->path);
    __atomic_store_n(whole_bytes, offset + size, __ATOMIC_RELEASE);
    return true;
}

/* The blocks are allocated first: a store into a hole on a full disk would raise SIGBUS. */
static void *map_part(struct journal_file *file, uint64_t offset, size_t size, struct error *error) {
    void *part = MAP_FAILED;
    if (prepare(file, offset + size)) {
        do
            errno = posix_fallocate(file->descriptor, (off_t)offset, (off_t)size);
        while (errno == EINTR);
        if (errno == 0)
            part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, (off_t)offset);
    }
    if (part == MAP_FAILED) {
        error_set_system(error, "cannot write %s", file->path);
        return NULL;
    }
    madvise(part, size, MADV_DONTFORK);
    return part;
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
    writer->ring.descriptor = writer->frames.descriptor = writer->names.descriptor = -1;
    if (!create_files(writer, folder, host, process))
        return FAIL_SYSTEM(error, "cannot create a journal in %s", folder);

    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct journal_header *header = map_part(&writer->ring, 0, page_bytes, error);
    if (!header)
        return false;
    writer->header = header;
    header->version = JOURNAL_VERSION;
    header->first_ring_offset = page_bytes;
    header->ring_stride_bytes = (sizeof(struct ring) + page_bytes - 1) / page_bytes * page_bytes;
    header->beats[0] = (struct clock_pair){process->start_ticks, process->start_monotonic_ns};
    /* The mapping keeps the lock alive, even if the program closes the descriptor. */
    header->locked = flock(writer->ring.descriptor, LOCK_EX | LOCK_NB) == 0;

    struct entry entry = {.kind = ENTRY_PROCESS, .text = host, .text_bytes = strlen(host)};
    entry.process = *process;
    if (!journal_define(writer, &entry, error))
        return false;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(header->magic, JOURNAL_MAGIC, sizeof header->magic);
    return true;
}

bool journal_define(struct journal_writer *writer, const struct entry *entry, struct error *error) {
    size_t size = entry_encode(entry, writer->entry_bytes);
    return append(&writer->names, &writer->header->names_bytes, writer->entry_bytes, size, error);
}

struct ring *journal_add_ring(struct journal_writer *writer, struct error *error) {
    struct journal_header *header = writer->header;
    uint64_t offset = header->first_ring_offset + header->ring_count * header->ring_stride_bytes;
    struct ring *ring = map_part(&writer->ring, offset, header->ring_stride_bytes, error);
    if (ring) {
        ring->state.thread = UINT32_MAX;
        __atomic_store_n(&header->ring_count, header->ring_count + 1, __ATOMIC_RELEASE);
    }
    return ring;
}

bool journal_append_frame(struct journal_writer *writer, const uint8_t *frame, size_t size, struct error *error) {
    return append(&writer->frames, &writer->header->frames_bytes, frame, size, error);
}

void journal_beat(struct journal_writer *writer, struct clock_pair now) {
    uint64_t next = writer->header->beat_count + 1;
    writer->header->beats[next % 2] = now;
    __atomic_store_n(&writer->header->beat_count, next, __ATOMIC_RELEASE);
}

void journal_end(struct journal_writer *writer, enum journal_state state, struct clock_pair now, int64_t exit_status) {
    if (writer->header->state != JOURNAL_RECORDING)
        return;
    journal_beat(writer, now);
    writer->header->end_ticks = now.ticks;
    writer->header->exit_status = exit_status;
    __atomic_store_n(&writer->header->state, state, __ATOMIC_RELEASE);
}

void journal_release(struct journal_writer *writer, bool mapped) {
    struct journal_file *files[] = {&writer->ring, &writer->frames, &writer->names};
    for (size_t i = 0; i < 3; i++)
        if (still_ours(files[i]))
            close(files[i]->descriptor);
    if (mapped && writer->header)
        munmap(writer->header, writer->header->first_ring_offset);
    writer->header = NULL;
}
