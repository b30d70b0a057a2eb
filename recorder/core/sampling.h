/* The core's side of sampling: when the program wants samples, and what the sampler may ask of the journal. */
#pragma once

#include "recorder/core/host.h"

extern const struct sampling_host sampling_host __attribute__((visibility("hidden")));

/* NULL unless sampling is limited to a stage. Only then are pushes and pops noted. */
extern const char *sampled_stage_name __attribute__((visibility("hidden")));

void sampling_note_push(uint32_t stage);
void sampling_note_pop(void);

/* These call the sampler's hooks (host.h), and must not be called with the session's lock. */
void sampling_ends(enum process_ending ending);
void sampling_forks(enum fork_moment moment);

/* These need that lock. */
void sampling_configure(void);
void sampling_note_pause(bool pauses);
