/* A description is a head, the entries, the stored names, and for each thread its totals and the note. */
#include "formats/journal/description.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/journal/process_parts.h"

struct description_head {
    struct journal_file file;
    struct journal_header header;
    struct clock_pair last_beat;
    uint64_t entries_bytes, symbols_bytes, thread_count;
    uint64_t signal, is_dismissed, is_only_sampled, is_bystander;
};

void journal_describe(const struct journal_process *process, struct namer *namer, const void *note, size_t note_bytes,
                      struct byte_list *out) {
    struct byte_list symbols = names_as_entries(namer, process);
    const struct description_head head = {process->file,
                                          process->header,
                                          process->last_beat,
                                          process->entries.bytes.count,
                                          symbols.bytes.count,
                                          process->threads.count,
                                          process->signal,
                                          process->is_dismissed,
                                          process->is_only_sampled,
                                          process->is_bystander};
    byte_list_add(out, &head, sizeof head);
    byte_list_add(out, process->entries.bytes.items, process->entries.bytes.count);
    byte_list_add(out, symbols.bytes.items, symbols.bytes.count);
    for (size_t i = 0; i < process->threads.count; i++)
        byte_list_add(out, &process->threads.items[i].totals, sizeof(struct totals_numbers));
    byte_list_add(out, note, process->threads.count * note_bytes);
    free(symbols.bytes.items);
}

static bool take_entries(struct journal_process *process, const uint8_t *at, const uint8_t *end) {
    struct entry entry;
    while (at < end)
        if (!entry_decode(&at, end, &entry) || !journal_take_entry(process, &entry))
            return false;
    return process->host != NULL;
}

bool journal_take_description(const char *folder, const uint8_t **at, const uint8_t *end, size_t note_bytes,
                              struct journal_processes *processes) {
    struct description_head head;
    if (!bytes_take(at, end, &head, sizeof head) || head.thread_count == 0 || head.thread_count > MAX_LOCATIONS ||
        head.file.number == NONE)
        return false;
    const uint8_t *entries = *at;
    if (!bytes_take(at, end, NULL, head.entries_bytes) || !bytes_take(at, end, NULL, head.symbols_bytes) ||
        !bytes_take(at, end, NULL, head.thread_count * (sizeof(struct totals_numbers) + note_bytes)))
        return false;
    struct journal_process process = journal_new_process(head.file, journal_base_of(folder, head.file));
    process.header = head.header;
    process.last_beat = head.last_beat;
    process.signal = (uint32_t)head.signal;
    process.is_dismissed = head.is_dismissed;
    process.is_only_sampled = head.is_only_sampled;
    process.is_bystander = head.is_bystander;
    process.most_threads = head.thread_count;
    process.symbols = entries + head.entries_bytes;
    process.symbols_bytes = head.symbols_bytes;
    const uint8_t *totals = process.symbols + head.symbols_bytes;
    process.note = totals + head.thread_count * sizeof(struct totals_numbers);
    journal_thread_at(&process, head.thread_count - 1);
    if (!take_entries(&process, entries, process.symbols)) {
        journal_free_process(&process);
        return false;
    }
    journal_put_samples_last(&process);
    for (size_t i = 0; i < head.thread_count; i++)
        bytes_take(&totals, process.note, &process.threads.items[i].totals, sizeof(struct totals_numbers));
    *MUST_ADD(&processes->list) = process;
    return true;
}
