/* The process's tree of sampled call paths, so that a sample is one number. One thread at a time may use it, in a
 * visit. */
#pragma once

#include "recorder/sampler/unwind.h"

/* NONE if there is no room for it. */
uint32_t tree_node_of(const struct call_path *path);

/* Writes the nodes that the journal does not have yet. */
void tree_define(void);

/* In a forked child, whose journal has none of them. */
void tree_restart(void);
