/* A rank's summary as a stream, in which it waits for the merge. */
#include <stdlib.h>

#include "analyzer/replay/replay.h"

struct slice rank_summary_write(const struct rank_summary *summary, struct store *store) {
    struct stream *out = stream_new(store, sizeof(uint64_t));
    WRITE_VALUE(out, summary->totals);
    for (uint64_t kind = 0; kind < FINDING_COUNT; kind++) {
        if (summary->findings.of[kind].count == 0)
            continue;
        WRITE_VALUE(out, kind);
        WRITE_VALUE(out, summary->findings.of[kind].count);
        stream_write_text(out, summary->findings.of[kind].example);
    }
    WRITE_VALUE(out, (uint64_t){FINDING_COUNT});
    WRITE_VECTOR(out, summary->slices.list);
    WRITE_VECTOR(out, summary->sent.flows);
    size_t size_count = SIZE_CLASS_COUNT;
    while (size_count > 0 && summary->sent.sizes[size_count - 1].messages == 0)
        size_count--;
    stream_write_array(out, summary->sent.sizes, size_count, sizeof *summary->sent.sizes);
    for (int kind = 0; kind < TRACK_KIND_COUNT; kind++) {
        WRITE_VECTOR(out, summary->settings[kind].list);
        contexts_write(&summary->contexts[kind], out);
    }
    return stream_finish(out);
}

void rank_summary_read(struct rank_summary *summary, struct slice slice) {
    struct reader in = {.slice = slice};
    *summary = (struct rank_summary){0};
    READ_VALUE(&in, summary->totals);
    uint64_t kind = 0;
    for (READ_VALUE(&in, kind); kind < FINDING_COUNT; READ_VALUE(&in, kind)) {
        READ_VALUE(&in, summary->findings.of[kind].count);
        summary->findings.of[kind].example = reader_read_text(&in);
    }
    READ_VECTOR(&in, summary->slices.list);
    READ_VECTOR(&in, summary->sent.flows);
    size_t size_count = 0;
    READ_VALUE(&in, size_count);
    reader_read(&in, summary->sent.sizes, size_count * sizeof *summary->sent.sizes);
    for (kind = 0; kind < TRACK_KIND_COUNT; kind++) {
        READ_VECTOR(&in, summary->settings[kind].list);
        summary->contexts[kind] = contexts_read(&in);
    }
    reader_close(&in);
}

void rank_summary_free(struct rank_summary *summary) {
    findings_free(&summary->findings);
    free(summary->slices.list.items);
    sent_messages_free(&summary->sent);
    for (int kind = 0; kind < TRACK_KIND_COUNT; kind++) {
        contexts_free(&summary->contexts[kind]);
        settings_free(&summary->settings[kind]);
    }
}
