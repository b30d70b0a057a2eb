/* One host tells others its time, over UDP. MPI cannot carry this: a private communicator needs every rank, also those
 * that are not recorded, and a message on any other could match one of the program's receives. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "formats/journal/entry.h"

enum { TIME_MAX_ADDRESSES = 16 };

/* All that it takes to ask a server. */
struct time_contact {
    uint64_t token; /* a packet without it is ignored */
    uint64_t clock_domain;
    uint32_t port, address_count;
    struct in6_addr addresses[TIME_MAX_ADDRESSES]; /* those of IPv4 in their mapped form */
};

/* Starts the thread that answers for as long as the process records, and fills in all but the clock domain. */
bool time_service_start(struct time_contact *contact);

/* In a forked child, where the thread is gone. */
void time_service_forget(void);

/* Gives the tightest of a few exchanges, or false if no answer came. It returns within a second either way. */
bool time_service_ask(const struct time_contact *contact, struct clock_offset_numbers *offset);
