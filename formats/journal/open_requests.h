/* The receives and collectives that a thread has started and not completed. A start's record has only its request, as
 * in OTF2, so where the records stop these are spelled out. All zeroes is empty. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/record.h"

struct open_requests {
    VECTOR(struct record) list; /* of the OPEN kinds */
    struct map by_request;
};

void open_requests_add(struct open_requests *open, const struct record *record);
void open_requests_end(struct open_requests *open, uint64_t request);

/* Takes one out. False if there are none. */
bool open_requests_take(struct open_requests *open, struct record *record);

void open_requests_free(struct open_requests *open);
