/* The budget, and the file. */
#include "analyzer/exchange/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"

enum { NARROWEST_WINDOW_BYTES = 256, PAGE_BYTES = 4096 };

void spool_init(struct spool *spool, size_t budget_bytes) {
    *spool = (struct spool){.budget_bytes = budget_bytes,
                            .window_bytes = POOL_BLOCK_BYTES,
                            .pool.lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .descriptor = -1};
}

void spool_expect_readers(struct spool *spool, size_t count, size_t bytes) {
    while (spool->window_bytes > NARROWEST_WINDOW_BYTES && spool->window_bytes * count > bytes)
        spool->window_bytes /= 2;
}

void spool_fail(struct spool *spool, const struct error *error) {
    pthread_mutex_lock(&spool->lock);
    if (!spool->failed)
        spool->error = *error;
    spool->failed = true;
    pthread_mutex_unlock(&spool->lock);
}

static void note_failure(struct spool *spool) {
    struct error error;
    error_set_system(&error, "cannot use a temporary file in %s", temporary_folder());
    error_advise(&error, "Set TMPDIR to a folder with room, or raise --memory");
    spool_fail(spool, &error);
}

bool spool_is_sound(struct spool *spool, struct error *error) {
    pthread_mutex_lock(&spool->lock);
    bool sound = !spool->failed;
    if (!sound)
        *error = spool->error;
    pthread_mutex_unlock(&spool->lock);
    return sound;
}

void spool_free(struct spool *spool) {
    pool_free(&spool->pool);
    free(spool->free_places.items);
    if (spool->descriptor >= 0)
        close(spool->descriptor);
}

bool spool_admit(struct spool *spool, bool is_pooled, size_t bytes) {
    pthread_mutex_lock(&spool->lock);
    size_t used = spool->used_bytes[is_pooled] + bytes;
    bool fits = used + spool->peak_bytes[!is_pooled] <= spool->budget_bytes;
    if (fits)
        spool->used_bytes[is_pooled] = used;
    if (fits && used > spool->peak_bytes[is_pooled])
        spool->peak_bytes[is_pooled] = used;
    pthread_mutex_unlock(&spool->lock);
    return fits;
}

void spool_dismiss(struct spool *spool, bool is_pooled, size_t bytes) {
    pthread_mutex_lock(&spool->lock);
    spool->used_bytes[is_pooled] -= bytes;
    pthread_mutex_unlock(&spool->lock);
}

/* The file has no name from the start, so nothing is left behind however spur ends. */
static int open_file(void) {
    char *path = must_format("%s/spur-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor;
}

static uint64_t find_place(struct spool *spool, bool is_pooled, size_t size) {
    if (is_pooled && spool->free_places.count > 0)
        return spool->free_places.items[--spool->free_places.count];
    uint64_t offset = is_pooled ? (spool->file_bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES : spool->file_bytes;
    spool->file_bytes = offset + (is_pooled ? POOL_BLOCK_BYTES : size);
    return offset;
}

uint64_t spool_spill(struct spool *spool, bool is_pooled, const void *bytes, size_t size) {
    pthread_mutex_lock(&spool->lock);
    if (spool->descriptor < 0 && !spool->failed)
        spool->descriptor = open_file();
    int descriptor = spool->descriptor;
    uint64_t offset = find_place(spool, is_pooled, size);
    pthread_mutex_unlock(&spool->lock);
    if (descriptor < 0 || !write_at(descriptor, bytes, size, offset))
        note_failure(spool);
    return offset;
}

void spool_vacate(struct spool *spool, uint64_t offset) {
    pthread_mutex_lock(&spool->lock);
    *MUST_ADD(&spool->free_places) = offset;
    pthread_mutex_unlock(&spool->lock);
}

void spool_write(struct spool *spool, uint64_t offset, const void *bytes, size_t size) {
    if (!write_at(spool->descriptor, bytes, size, offset))
        note_failure(spool);
}

void spool_read(struct spool *spool, uint64_t offset, void *bytes, size_t size) {
    struct error ignored;
    if (read_at(spool->descriptor, bytes, size, offset) != (ssize_t)size)
        note_failure(spool);
    /* A place whose write failed may still hold another stream's block. */
    if (!spool_is_sound(spool, &ignored))
        memset(bytes, 0, size);
}
