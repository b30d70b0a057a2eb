/* The new frames count only once the header says so, and the same write gives up the rings. */
#include "formats/journal/compact.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/frame.h"

static bool append_tails(int descriptor, const struct journal_process *process, struct journal_header *header) {
    for (size_t i = 0; i < process->threads.count; i++) {
        const uint8_t *tail = process->threads.items[i].tail;
        struct frame_header frame;
        if (!tail)
            continue;
        memcpy(&frame, tail, sizeof frame);
        if (!write_at(descriptor, tail, frame_bytes(&frame), header->frames_bytes))
            return false;
        header->frames_bytes += frame_bytes(&frame);
    }
    return fdatasync(descriptor) == 0;
}

static bool drop_rings(int descriptor, const struct journal_process *process, struct journal_header *header) {
    (void)process;
    header->ring_count = 0;
    return write_at(descriptor, header, sizeof *header, 0) && fdatasync(descriptor) == 0 &&
           ftruncate(descriptor, sizeof *header) == 0;
}

static bool change_file(const struct journal_process *process, const char *suffix, struct journal_header *header,
                        bool (*change)(int, const struct journal_process *, struct journal_header *),
                        struct error *error) {
    char *path = must_format("%s%s", process->base, suffix);
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    bool good = (descriptor >= 0 && change(descriptor, process, header)) || FAIL_SYSTEM(error, "cannot write %s", path);
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return good;
}

bool journal_compact(const struct journal_processes *processes, struct error *error) {
    for (size_t i = 0; i < processes->list.count; i++) {
        const struct journal_process *process = &processes->list.items[i];
        struct journal_header header = process->header;
        if (header.state == JOURNAL_EXITED && !process->damaged_suffix &&
            !(change_file(process, FRAMES_SUFFIX, &header, append_tails, error) &&
              change_file(process, RING_SUFFIX, &header, drop_rings, error)))
            return false;
    }
    return true;
}
