/* The slots of messages, windows and files as records, with the process's own ids and without a time. Both the cursor
 * and the folding read them so. */
#pragma once

#include "formats/journal/layout.h"
#include "formats/model/record.h"

enum { MOST_DATA_SLOTS = 4 };

/* What each kind of slot becomes, and how many slots it needs. Those that it lacks have a count of 0. */
static const struct {
    uint8_t record_kind, slot_count;
} slot_kinds[SLOT_KIND_MASK + 1] = {
    [SLOT_FLUSH] = {RECORD_FLUSH, 2},
    [SLOT_SEND] = {RECORD_SEND, 2},
    [SLOT_RECV] = {RECORD_RECV, 2},
    [SLOT_ISEND] = {RECORD_ISEND, 3},
    [SLOT_ISEND_DONE] = {RECORD_ISEND_DONE, 1},
    [SLOT_IRECV] = {RECORD_IRECV, 1},
    [SLOT_IRECV_DONE] = {RECORD_IRECV_DONE, 3},
    [SLOT_CANCELLED] = {RECORD_CANCELLED, 1},
    [SLOT_COLLECTIVE] = {RECORD_COLLECTIVE, 1},
    [SLOT_COLLECTIVE_DONE] = {RECORD_COLLECTIVE_DONE, 3},
    [SLOT_ICOLLECTIVE] = {RECORD_ICOLLECTIVE, 1},
    [SLOT_ICOLLECTIVE_DONE] = {RECORD_ICOLLECTIVE_DONE, 4},
    [SLOT_WINDOW_CREATE] = {RECORD_WINDOW_CREATE, 4},
    [SLOT_WINDOW_FREE] = {RECORD_WINDOW_FREE, 4},
    [SLOT_FENCE] = {RECORD_FENCE, 4},
    [SLOT_FENCE_DONE] = {RECORD_FENCE_DONE, 4},
    [SLOT_LOCK] = {RECORD_LOCK, 4},
    [SLOT_UNLOCK] = {RECORD_UNLOCK, 4},
    [SLOT_PUT] = {RECORD_PUT, 4},
    [SLOT_GET] = {RECORD_GET, 4},
    [SLOT_ATOMIC] = {RECORD_ATOMIC, 4},
    [SLOT_ACCESS_DONE] = {RECORD_ACCESS_DONE, 4},
    [SLOT_FILE_OPEN] = {RECORD_FILE_OPEN, 4},
    [SLOT_FILE_CLOSE] = {RECORD_FILE_CLOSE, 4},
    [SLOT_IO] = {RECORD_IO, 4},
    [SLOT_IO_DONE] = {RECORD_IO_DONE, 4},
};

/* For the kinds in that table. A communicator, window or file is its first slot's reference. */
static inline void decode_data_slots(struct record *record, const uint32_t *tags, const uint64_t *values) {
    unsigned kind = tags[0] & SLOT_KIND_MASK;
    record->kind = slot_kinds[kind].record_kind;
    record->request = values[slot_kinds[kind].slot_count - 1];
    unsigned fields = record_kinds[record->kind].fields;
    if (fields & FIELD_MESSAGE) {
        record->communicator = slot_reference(tags[0]);
        record->bytes = values[0];
        record->peer = slot_reference(tags[1]);
        record->tag = (uint32_t)values[1];
        record->code = kind == SLOT_ISEND ? (uint8_t)slot_reference(tags[2]) : 0;
    } else if (fields & (FIELD_COLLECTIVE | FIELD_WINDOW | FIELD_FILE)) {
        record->resource = slot_reference(tags[0]);
        record->bytes = values[0];
        record->code = (uint8_t)slot_reference(tags[1]);
        record->peer = (uint32_t)values[1];
        record->bytes_received = values[2];
    }
}

/* For SLOT_FILE_CALL and SLOT_FILE_DONE, with the value of their second slot. False if they make no record. */
static inline bool decode_file_slots(struct record *record, const uint32_t *tags, uint64_t value) {
    uint32_t call = slot_reference(tags[1]);
    bool is_done = (tags[0] & SLOT_KIND_MASK) == SLOT_FILE_DONE;
    if (call == FILE_CALL_NONE || call > FILE_CALL_OTHER ||
        (is_done && call > FILE_CALL_SYNC && call != FILE_CALL_OPEN))
        return false;
    record->resource = slot_reference(tags[0]);
    if (call <= FILE_CALL_SYNC) {
        record->kind = is_done ? RECORD_IO_DONE : RECORD_IO;
        record->code = is_done ? 0 : (uint8_t)(call - FILE_CALL_READ);
        record->bytes = value;
    } else if (call == FILE_CALL_CLOSE) {
        record->kind = RECORD_FILE_CLOSE;
    } else {
        uint64_t mode = value % FILE_SYNCHRONOUS < FILE_READ_WRITE ? value % FILE_SYNCHRONOUS : FILE_READ_WRITE;
        record->kind = is_done ? RECORD_FILE_OPEN : RECORD_METADATA;
        record->code = (uint8_t)(is_done ? mode | (value & FILE_SYNCHRONOUS) : call - FILE_CALL_OPEN);
    }
    return true;
}

_Static_assert(FILE_CALL_OTHER - FILE_CALL_OPEN == METADATA_OTHER, "they are in one order");
_Static_assert(FILE_CALL_SYNC - FILE_CALL_READ == IO_FLUSH, "and so are these");
