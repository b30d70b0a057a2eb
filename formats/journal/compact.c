/* Writes the file anew beside the old one, with a log that has no rings and no tail, and then renames it. */
#include "formats/journal/compact.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/journal/clock.h"
#include "formats/journal/frame.h"

static bool copy_frames(const struct journal_process *process, int descriptor, const struct journal_thread *thread,
                        struct output_file *out, struct error *error) {
    VECTOR(uint8_t) frame = {0};
    bool good = true;
    for (size_t i = 0; good && i < thread->frames.count; i++) {
        struct frame_place place = thread->frames.items[i];
        must_succeed(VECTOR_RESERVE(&frame, place.bytes));
        good = (read_exactly(descriptor, frame.items, place.bytes, place.offset) ||
                FAIL_SYSTEM(error, "cannot read %s", process->paths[PART_FRAMES])) &&
               output_write(out, frame.items, place.bytes, error);
    }
    free(frame.items);
    struct frame_header header;
    if (!good || !thread->ring)
        return good;
    memcpy(&header, thread->ring, sizeof header);
    return output_write(out, thread->ring, frame_bytes(&header), error);
}

static bool copy_totals(const struct journal_process *process, struct output_file *out, struct area *area,
                        struct error *error) {
    uint8_t *entry = must_allocate(ENTRY_MAX_BYTES, 1);
    entry_encode(&(struct entry){ENTRY_AREA, .area = {AREA_ENTRY_BYTES + process->totals.count, 0}}, entry);
    *area = (struct area){out->size + AREA_ENTRY_BYTES, process->totals.count};
    bool good = output_write(out, entry, AREA_ENTRY_BYTES, error) &&
                output_write(out, process->totals.items, area->used_bytes, error);
    free(entry);
    return good;
}

static bool write_log(const struct journal_process *process, int descriptor, struct output_file *out,
                      struct error *error) {
    struct journal_header header = process->header;
    memset(header.segments, 0, sizeof header.segments);
    header.log_offset = out->size = sizeof header;
    bool good = output_write(out, process->entries.bytes.items, process->entries.bytes.count, error) &&
                (header.totals_count == 0 || copy_totals(process, out, &header.totals[header.totals_count % 2], error));
    for (size_t i = 0; good && i < process->threads.count; i++)
        good = copy_frames(process, descriptor, &process->threads.items[i], out, error);
    header.whole_bytes = out->size;
    out->size = 0;
    return good && output_write(out, &header, sizeof header, error);
}

bool journal_compact(const struct journal_process *process, struct error *error) {
    if (process->header.state != JOURNAL_EXITED || process->damaged_path || process->file.number == NONE)
        return true;
    const char *path = process->paths[PART_FRAMES];
    char *draft = must_format("%s.%016" PRIx64, path, unique_number());
    struct output_file out = {.descriptor = -1};
    uint64_t size = 0;
    int descriptor = inner_file_open(path, &size, error);
    bool good = descriptor >= 0 && output_open(&out, draft, error) && write_log(process, descriptor, &out, error);
    good = output_close(&out, good, error) && files_settle(draft, error) && file_move(draft, path, error);
    if (descriptor >= 0)
        close(descriptor);
    unlink(draft);
    free(draft);
    return good;
}
