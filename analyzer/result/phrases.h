/* Writes an explanation's sentences, piece by piece. */
#pragma once

#include "analyzer/result/result.h"

struct writer {
    const struct result *result;
    struct explanation *explanation;
    FILE *out;
    char *text;
    size_t size;
};

FILE *sentence_begin(struct writer *self);

/* Adds the capital and the full stop. */
void sentence_end(struct writer *self);

void write_share(FILE *out, double share);
void write_seconds(const struct writer *self, double ticks);
void write_path(const struct writer *self, uint32_t path);

/* The sentences on a trace that is incomplete. */
void say_endings(struct writer *self);

/* A place where ranks had long been in an MPI call that is not known to be blocked, or NULL. */
const struct place *find_long_call(const struct result *result);
