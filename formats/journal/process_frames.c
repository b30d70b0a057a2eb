/* Finds the frames in a process's NAME.frames file, by their headers alone. */
#include <stdlib.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/frame.h"
#include "formats/journal/process_parts.h"

static bool take_frame(struct journal_process *process, int descriptor, uint64_t offset, uint64_t file_bytes) {
    struct frame_header header;
    bool valid = read_exactly(descriptor, &header, sizeof header, offset) && frame_header_is_valid(&header) &&
                 offset + frame_bytes(&header) <= file_bytes;
    struct journal_thread *thread = valid ? journal_thread_at(process, header.thread) : NULL;
    if (!thread)
        return false;
    *MUST_ADD(&thread->frames) = (struct frame_place){offset, (uint32_t)frame_bytes(&header)};
    thread->slots_in_frames = header.first_slot + header.slot_count;
    if (header.clock.monotonic_ns > process->last_beat.monotonic_ns)
        process->last_beat = header.clock;
    process->frames_bytes = offset + frame_bytes(&header);
    return true;
}

/* Bytes may be missing from the frame before the bad header, so the search begins within that one. */
static bool take_frame_after(struct journal_process *process, int descriptor, uint64_t offset, uint64_t file_bytes) {
    for (offset++; find_word(descriptor, FRAME_MAGIC, &offset); offset++)
        if (take_frame(process, descriptor, offset, file_bytes))
            return true;
    return false;
}

void journal_index_frames(struct journal_process *process, uint64_t whole_bytes) {
    char *path = must_format("%s" FRAMES_SUFFIX, process->base);
    uint64_t file_bytes = 0;
    struct error error;
    int descriptor = inner_file_open(path, &file_bytes, &error);
    for (uint64_t last = process->frames_bytes; process->frames_bytes < whole_bytes;) {
        uint64_t offset = process->frames_bytes;
        if (take_frame(process, descriptor, offset, file_bytes)) {
            last = offset;
            continue;
        }
        journal_note_damage(process, FRAMES_SUFFIX, offset, descriptor < 0 ? &error : NULL);
        if (!take_frame_after(process, descriptor, last, file_bytes))
            break;
        last = process->frames_bytes - 1;
    }
    if (descriptor >= 0)
        close(descriptor);
    free(path);
}
