/* A team's followers run no command. They do their parts of what the leader orders, and say nothing. */
#pragma once

#include "formats/model/trace.h"

/* Returns when the leader has ended. */
void follow_orders(void);

/* For the leader: trace_open, on all workers. A journal that still grows is read by the leader alone. */
struct trace *open_in_team(const char *path, struct error *error);
