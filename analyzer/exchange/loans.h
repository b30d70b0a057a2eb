/* Finished streams between workers. One is sent as a copy, or is lent: it then stays in its follower's spool, and the
 * leader fetches what it reads. */
#pragma once

#include "analyzer/exchange/stream.h"
#include "analyzer/exchange/wire.h"

/* The receiver gets a finished stream of those items. */
void stream_send(struct wire *wire, const struct stream *stream, uint64_t first, uint64_t count);
struct stream *stream_receive(struct wire *wire, struct spool *spool);

/* At the receiver, the stream becomes one that stands for the sender's, and is freed as any other. NULL stays so. */
void wire_loan(struct wire *wire, struct spool *spool, struct stream **stream);

/* A follower answers the leader, until that calls loans_end. */
void loans_serve(struct spool *spool);
void loans_end(void);

/* For stream.c. Safe from any thread. */
void loan_fetch(const struct stream *stream, uint64_t first, size_t count, void *items);
