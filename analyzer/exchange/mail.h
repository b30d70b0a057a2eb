/* How workers hand streams to each other: one posts a stream to a numbered box in one phase, and whoever works on that
 * box takes it in the next. Nothing else passes between the tasks of a phase. */
#pragma once

#include "analyzer/exchange/stream.h"
#include "analyzer/exchange/wire.h"
#include "formats/base/map.h"

struct letter {
    uint32_t sender; /* a rank */
    struct stream *stream;
};

struct mailbox {
    VECTOR(struct letter) letters; /* in no fixed order */
};

struct mail {
    pthread_mutex_t lock;
    struct mailbox *boxes;
    size_t box_count;
};

void mail_init(struct mail *mail, size_t box_count);

/* Finishes the stream and takes it over. Safe from any thread. A NULL stream is not posted. */
void mail_post(struct mail *mail, size_t box, uint32_t sender, struct stream *stream);

/* For a team's trade of mail that has a box for each rank: the letters go to the worker whose share that is. */
void mail_forward(struct mail *mail, struct spool *spool, struct wire *wire);

/* The sender's side of other trades: a part of a letter for that box, and then the end of all. */
void letter_send(struct wire *wire, size_t box, struct letter letter, uint64_t first, uint64_t count);
void letters_end(struct wire *wire);
void letters_receive(struct mail *mail, struct spool *spool, struct wire *wire);

/* Takes the letters that are in a box so far. Safe from any thread. */
struct mailbox mail_take(struct mail *mail, size_t box);

void mailbox_empty(struct mailbox *box);
void mail_free(struct mail *mail);

struct draft {
    size_t box;
    struct stream *stream;
};

/* The streams that one task writes for various boxes. All zeroes is empty. */
struct outbox {
    VECTOR(struct draft) drafts;
    struct map by_box;
};

struct stream *outbox_add(struct outbox *outbox, struct spool *spool, size_t box, size_t item_bytes);

/* The stream for that box, new if need be. */
static inline struct stream *outbox_stream(struct outbox *outbox, struct spool *spool, size_t box, size_t item_bytes) {
    uint32_t index = map_get(&outbox->by_box, box);
    return index != NONE ? outbox->drafts.items[index].stream : outbox_add(outbox, spool, box, item_bytes);
}

/* Posts all its streams, and leaves it empty. */
void outbox_post(struct outbox *outbox, struct mail *mail, uint32_t sender);
