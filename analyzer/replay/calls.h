/* The beginning and the end of a thread's outermost MPI calls. */
#pragma once

#include "analyzer/replay/traffic.h"

void call_begin(struct traffic *traffic, struct open_call *call, enum call_role role, uint64_t time_ticks);

/* The call ends, in the given context. */
void call_end(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks);

/* A record of the AWAITS kinds. */
void call_awaits(struct traffic *traffic, struct open_call *call, const struct record *record);

/* The thread's records stop in the call. This comes before call_end. */
void call_never_returns(struct open_call *call);
