/* Lets the helpers' thread rest until a descriptor can be read. It takes two descriptors of its own, an epoll and an
 * eventfd, and so begins only when it is needed. The program may close them, which ends it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The descriptor may be closed afterwards if a mapping keeps its file alive. One thread at a time may call this, but
 * not the helpers'. */
bool watching_add(int descriptor, void *owner);

bool watching_goes_on(void);

/* Gives the owners of those that have had news since the last time, after that long at most. */
size_t watching_rest(uint64_t rest_ns, void **owners, size_t most);

/* Ends that rest, or the next. It is safe in a signal handler. */
void watching_interrupt(void);

/* In a child, which must not share its parent's. */
void watching_forget(void);
