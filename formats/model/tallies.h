/* What stands for the part of a thread's records that the size limit left no room for (docs/formats.md), and the sums
 * that the recorder and the replay both make of records.
 *
 * That part is a few slices of time. In each, every call path is entered and left once, and lasts as long as the thread
 * was in it. The paths begin at whatever was open before the slice. Between a path's Enter and Leave stand its
 * counters, throttled calls and settings, and TALLY records with all else. After the last slice come the requests and
 * instances that were still open. */
#pragma once

#include "formats/base/hash.h"
#include "formats/model/record.h"

/* The numbers are stored in traces: add at the end only. A TALLY's three values are `bytes`, `bytes_received` and
 * `count`, in that order. Reals are there as the bits of a double. */
enum tally_kind {
    TALLY_SLICE, /* one begins. Its length in the thread's own ticks */
    TALLY_SLICE_END,
    /* Of the instances that began in the path, and ended in the slice. With the detail 1, of a stage's instances
     * without the stages inside them. */
    TALLY_INSTANCES, /* their number and their ticks */
    TALLY_SQUARES,   /* the low and the high half of their squared ticks, and their squared flops */
    TALLY_RANGE,     /* the shortest, the longest, and how long before the slice's end that one began */
    TALLY_SENDS,     /* their number and bytes */
    TALLY_RECVS,
    TALLY_COLLECTIVES, /* their number, their bytes, and the reductions among them */
    TALLY_FILE,        /* operations, bytes and ticks. See file_detail. A METADATA record before it names the file */
    TALLY_FLUSHES,     /* their ticks, and the longest's */
    TALLY_UNOPENED,    /* ends of events that were not open */
    /* The next record stands for so many: a sample, a misuse, a step, a snapshot, or operations that keep their places
     * in the order in which MPI matches. METADATA then stands for a file's collective calls. For messages, the values
     * are a struct tag_sums. */
    TALLY_REPEATS,
    /* The next instance began so many ticks ago, and has had so many flops. With the detail 1, these are a stage's
     * own. */
    TALLY_RESUMED,
    TALLY_KIND_COUNT
};

/* Of the record that says what a call on a file did. Its kind is RECORD_OTHER if there is none. */
static inline uint32_t file_detail(enum record_kind kind, uint8_t code, unsigned size_class) {
    unsigned what = kind == RECORD_IO           ? 1
                    : kind == RECORD_IO_DONE    ? 2
                    : kind == RECORD_FILE_OPEN  ? 3
                    : kind == RECORD_FILE_CLOSE ? 4
                    : kind == RECORD_METADATA   ? 5
                                                : 0;
    return what << 16 | (uint32_t)code << 8 | size_class;
}

static inline struct record record_of_file_detail(uint32_t detail) {
    static const uint8_t kinds[8] = {RECORD_OTHER,      RECORD_IO,       RECORD_IO_DONE, RECORD_FILE_OPEN,
                                     RECORD_FILE_CLOSE, RECORD_METADATA, RECORD_OTHER,   RECORD_OTHER};
    struct record record = {0};
    record.kind = kinds[detail >> 16 & 7];
    record.code = (uint8_t)(detail >> 8);
    return record;
}

static inline unsigned size_class_of_detail(uint32_t detail) {
    return (detail & 0xFF) % IO_SIZE_CLASSES;
}

/* A program may give each message a tag of its own. So folded messages are counted by classes of tags, which both sides
 * know without asking. Small tags, and those beyond MPI's, have a class each. */
enum { SINGLE_TAGS = 128, SHARED_CLASSES = 127 };

static inline bool is_shared_tag(uint32_t tag) {
    return tag >= SINGLE_TAGS && tag <= INT32_MAX;
}

static inline uint32_t class_of_tag(uint32_t tag) {
    return is_shared_tag(tag) ? SINGLE_TAGS + (tag - SINGLE_TAGS) % SHARED_CLASSES : tag;
}

/* Of the messages in a class, as in a cell of an invertible Bloom filter. Those of the sends less those of the receives
 * tell which tags were never received. The sums wrap around, and are 0 in the class of a single tag. */
struct tag_sums {
    uint64_t count, tags, hashes;
};

static inline struct tag_sums tag_sums_of(uint32_t tag, uint64_t count) {
    uint64_t weight = is_shared_tag(tag) ? count : 0;
    struct tag_sums sums = {count, weight * tag, weight > 0 ? weight * (uint32_t)hash_number(tag, 0) : 0};
    return sums;
}

/* What a call path has sent and received. */
struct traffic {
    uint64_t sends, bytes_sent, recvs, bytes_received, collectives, collective_bytes, reductions;
};

static inline bool is_collective(uint8_t code) {
    return (code & ~COLLECTIVE_NEIGHBOURS) < COLLECTIVE_COUNT;
}

static inline void traffic_add(struct traffic *traffic, const struct record *record) {
    if (record->kind == RECORD_SEND || record->kind == RECORD_ISEND) {
        traffic->sends++;
        traffic->bytes_sent += record->bytes;
    } else if (record->kind == RECORD_RECV || record->kind == RECORD_IRECV_DONE) {
        traffic->recvs++;
        traffic->bytes_received += record->bytes;
    } else if ((record->kind == RECORD_COLLECTIVE_DONE || record->kind == RECORD_ICOLLECTIVE_DONE) &&
               is_collective(record->code)) {
        traffic->collectives++;
        traffic->collective_bytes += collective_bytes_of(record);
        traffic->reductions += record->code < COLLECTIVE_COUNT && collectives[record->code].reduces;
    }
}

/* For a PUT, GET or ATOMIC. */
static inline void traffic_add_access(struct traffic *traffic, const struct record *record) {
    uint64_t received = record->kind == RECORD_GET      ? record->bytes
                        : record->kind == RECORD_ATOMIC ? record->bytes_received
                                                        : 0;
    traffic->sends += record->kind != RECORD_GET;
    traffic->recvs += record->kind == RECORD_GET || received > 0;
    traffic->bytes_sent += record->kind == RECORD_GET ? 0 : record->bytes;
    traffic->bytes_received += received;
}

static inline void traffic_merge(struct traffic *sum, const struct traffic *more) {
    sum->sends += more->sends;
    sum->bytes_sent += more->bytes_sent;
    sum->recvs += more->recvs;
    sum->bytes_received += more->bytes_received;
    sum->collectives += more->collectives;
    sum->collective_bytes += more->collective_bytes;
    sum->reductions += more->reductions;
}
