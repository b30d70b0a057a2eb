/* Each sampled thread's records in the journal, and the totals of the process. They need the collector's lock. */
#pragma once

#include "recorder/sources/samples/sampler.h"

void streams_read_clock(void); /* before samples are added outside a round */
void streams_begin_round(bool is_awaited);

/* The node is NONE for a sample that is not kept. It is lost if it was wanted. */
void streams_add(struct sampled_thread *thread, const struct sample *sample, uint32_t node, bool is_wanted);

/* Writes what was added. False if that has to wait, because the process is no part of the trace yet. */
bool streams_write(struct sampled_thread *thread, bool is_finished);

/* The totals are written now and then, and at once if it is urgent. */
void streams_end_round(bool is_urgent);

void streams_close(void);
void streams_reset(void);

/* False while the process is sure to stay out of the trace. It needs no lock. */
bool streams_may_be_written(void);

/* Around dup2 and dup3. They need no lock, and are safe in a signal handler. */
void streams_redirection_begins(void);
void streams_redirection_ends(void);
