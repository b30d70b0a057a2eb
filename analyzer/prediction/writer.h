/* Writes the scripts of a rank's tracks, while their waits are charged. The main thread comes first. */
#pragma once

#include "analyzer/prediction/script.h"

struct script_writer;

/* `paths` has one for each of the rank's contexts. */
struct script_writer *writer_begin_rank(struct scripts *scripts, uint32_t rank, const uint32_t *paths);
void writer_end_rank(struct script_writer *self);

/* `numbers` has the track's contexts among its rank's, or is NULL if they are the same. */
void writer_begin_track(struct script_writer *self, uint32_t track, const uint32_t *numbers, size_t context_count);
void writer_end_track(struct script_writer *self);

/* The next segment. With `enters`, it starts a call that has no dependencies. */
void writer_add_segment(struct script_writer *self, uint32_t context, uint64_t ticks, bool enters);

/* The next call, with the list of its dependencies from `first` on. */
void writer_add_call(struct script_writer *self, const struct stretch *stretches, const struct stretch *end,
                     const struct listed_dependency *dependencies, uint32_t first);
