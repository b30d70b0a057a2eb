/* The processes that share an analysis. A process is a team of one until it joins others, and then all that passes
 * between workers does nothing. The first worker leads: it runs the command, and orders the others to do their shares.
 */
#pragma once

#include "analyzer/exchange/wire.h"
#include "formats/base/workers.h"

enum { LEADER = 0 };

enum order {
    ORDER_END,
    ORDER_OPEN,
    ORDER_FIND_START,
    ORDER_FIND_MARKS,
    ORDER_ANALYZE,
    ORDER_TALLY,
    ORDER_SPLIT_STEPS,
    ORDER_SEAL
};

void team_join(const struct transport *transport, unsigned place, unsigned size);

/* This process is a team of one again. Those that it leads only wait for their end. */
void team_work_alone(void);

/* A leader ends its followers' work. */
void team_end_orders(void);

unsigned team_size(void);
unsigned team_place(void);

struct share {
    size_t first, end;
};

/* A worker's run of so many things. Neighbouring ranks stay together, and so do most of their messages. */
struct share team_share(unsigned worker, size_t count);

void team_order(enum order order);
enum order team_await_order(void);

struct wire team_wire(unsigned peer, bool sends);

/* All workers call the rest together. */

/* From the leader to all others. Each must be able to pass on what it has received. */
void team_broadcast(carry_function *carry, void *shared);

/* From each of the others to the leader, in order. */
void team_gather(carry_function *carry, void *shared);

/* From each to each. */
void team_trade(carry_function *carry, void *shared);

/* True if all are good. Otherwise the leader has the error of the first that is not. */
bool team_agree(bool good, struct error *error);

/* Deals out tasks that cannot fail. A follower calls `carry` in the place of `collect`, and lets go of the task's
 * result there. Only the leader's `jobs` counts. */
void team_run(const struct work *work, void (*carry)(void *shared, size_t task, struct wire *wire), unsigned jobs);
