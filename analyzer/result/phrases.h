/* What the sentences that open `spur waits` are made of. */
#pragma once

#include "analyzer/result/result.h"

struct writer {
    const struct result *result;
    struct explanation *explanation;
    VECTOR(char *) phrases; /* freed after the last sentence */
    bool has_named_io;
};

/* From the first share on, a loss is traced to its cause. From the second, communication or polling is worth a word. */
#define LITTLE_SHARE 0.05
#define NOTABLE_SHARE 0.2
/* A rank or thread with this share of what a path causes is named as the culprit. */
#define DOMINANT_SHARE 0.6

void writer_free(struct writer *self);

/* Takes the text, and adds the capital and the full stop. */
void add_sentence(struct writer *self, char *sentence);

#define SAY(self, ...) add_sentence(self, must_format(__VA_ARGS__))

struct rough_text {
    char text[32];
};

/* To three digits, with the unit. */
struct rough_text rough_seconds(double seconds);

/* Takes the text. All of these last as long as the writer. */
const char *phrase(struct writer *self, char *text);
const char *share_of(struct writer *self, double share);
const char *seconds_of(struct writer *self, double ticks);
const char *path_of(struct writer *self, uint32_t path);

/* The text, and " of `file`" if there are any. */
const char *with_file(struct writer *self, const char *text, struct file_choice files);

/* Of an entry whose code is known. */
const char *code_of(struct writer *self, const struct entry_of_time *cause, bool with_line);

/* What one call path, or one function in it, causes over all ranks. */
struct culprit {
    uint32_t path, rank_count;
    double ticks;
    const struct entry_of_time *largest; /* NULL if there is none */
};

/* The largest, of entries that are in order. Among the ranks it leaves out I/O. */
struct culprit find_culprit(const struct result *result, const struct entries *causes, enum level level);

/* The same for entries of one path and function. */
uint64_t culprit_key(const struct code *code, const struct entry_of_time *entry);

/* hang_sentences.c */
void say_endings(struct writer *self);

/* Threads that had long been in an MPI call or a call on a file that is not known to be blocked, or NULL. */
const struct last_state *find_long_call(const struct result *result);

/* io_sentences.c */

/* The waiting among ranks that the I/O on one group of files causes, for the group where that is most. */
struct culprit find_io_culprit(const struct result *result);

/* `waited_ticks` is all that waiting. */
void say_io_cause(struct writer *self, const struct culprit *culprit, double waited_ticks);
void say_io_share(struct writer *self);

/* thread_sentences.c */
void say_hybrid_efficiency(struct writer *self);
void say_thread_losses(struct writer *self);
