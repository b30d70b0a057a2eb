/* Writes parts, and packs and unpacks shares. */
#include "formats/trace/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/journal/cursor.h"
#include "formats/otf2/conventions.h"

/* The descriptions of the rank's processes follow it. */
struct share_head {
    uint64_t bytes, hash; /* of those */
    uint64_t rank, file_count, plain;
};

const char *event_suffix(bool plain) {
    return plain ? ".evt" : ".evt" PACKED_SUFFIX;
}

char *part_event_path(const char *destination, const struct journal_process *process, uint32_t thread, bool plain) {
    return must_format("%s/" SEALING_FOLDER "/%" PRIu32 "-%s-%" PRIu32 "%s", destination, process->file.rank,
                       basename(process->base), thread, event_suffix(plain));
}

bool part_write(const char *destination, const struct journal_process *process, const struct seal_options *options,
                struct event_file_facts *facts, struct error *error) {
    bool good = true;
    for (uint32_t thread = 0; good && thread < process->threads.count; thread++) {
        char *path = part_event_path(destination, process, thread, options->plain);
        struct cursor *cursor = journal_cursor_open(process, thread, NULL);
        good = otf2_write_events(path, options->level, cursor, &facts[thread], error);
        cursor->close(cursor);
        free(path);
    }
    return good;
}

static bool can_be_described(const struct journal_processes *processes) {
    for (size_t i = 0; i < processes->list.count; i++)
        if (processes->list.items[i].damaged_path || processes->list.items[i].file.number == NONE)
            return false;
    return processes->unreadable.count == 0 && processes->list.count > 0;
}

bool share_write(const char *folder, const struct journal_files *files, struct journal_processes *processes,
                 const struct seal_options *options, struct byte_list *share, struct error *error) {
    if (!can_be_described(processes))
        return true;
    struct namer namer = {0};
    struct byte_list all = {0};
    bool good = true;
    for (struct journal_process *process = processes->list.items;
         good && process < processes->list.items + processes->list.count; process++) {
        name_process(&namer, process);
        struct event_file_facts *facts = must_allocate(process->threads.count, sizeof *facts);
        good = part_write(folder, process, options, facts, error);
        journal_describe(process, &namer, facts, sizeof *facts, &all);
        free(facts);
    }
    good = good && files_settle(folder, error);
    const struct share_head head = {all.bytes.count, hash_bytes(0, all.bytes.items, all.bytes.count),
                                    files->list.items[0].rank, files->list.count, options->plain};
    if (good) {
        byte_list_add(share, &head, sizeof head);
        byte_list_add(share, all.bytes.items, all.bytes.count);
    }
    free(all.bytes.items);
    namer_free(&namer);
    return good;
}

/* False, with none added, if it is damaged. */
static bool take_share(const char *folder, const uint8_t *at, const struct share_head *head,
                       struct journal_processes *processes) {
    struct journal_processes own = {0};
    const uint8_t *end = at + head->bytes;
    bool good = hash_bytes(0, at, head->bytes) == head->hash;
    while (good && at < end)
        good = journal_take_description(folder, &at, end, sizeof(struct event_file_facts), &own);
    for (size_t i = 0; good && i < own.list.count; i++)
        *MUST_ADD(&processes->list) = own.list.items[i];
    own.list.count = good ? 0 : own.list.count;
    journal_free_processes(&own);
    return good;
}

bool shares_load(const char *folder, const struct seal_options *options, struct journal_processes *processes,
                 struct error *error) {
    VECTOR(const uint8_t *) starts = {0};
    struct map by_rank = {0};
    struct share_head head;
    const uint8_t *at = options->shares ? options->shares->bytes.items : NULL;
    const uint8_t *end = at ? at + options->shares->bytes.count : NULL;
    for (const uint8_t *start = at;
         at && bytes_take(&at, end, &head, sizeof head) && bytes_take(&at, end, NULL, head.bytes); start = at) {
        must_succeed(map_put(&by_rank, head.rank, (uint32_t)starts.count));
        *MUST_ADD(&starts) = start;
    }
    struct journal_files files;
    bool good = journal_list_files(folder, &files, error);
    for (size_t first = 0, count; good && first < files.list.count; first += count) {
        count = journal_files_of_rank(&files, first);
        uint32_t place = map_get(&by_rank, files.list.items[first].rank);
        at = place < starts.count ? starts.items[place] : NULL;
        if (!at || !bytes_take(&at, end, &head, sizeof head) || head.file_count != count ||
            head.plain != options->plain || !take_share(folder, at, &head, processes))
            journal_load_rank(folder, &files.list.items[first], count, processes);
    }
    free(files.list.items);
    free(starts.items);
    map_free(&by_rank);
    return good;
}
