/* Requests that never completed. A receive among them may still have taken a message, and a collective has arrived. */
#include "analyzer/replay/traffic.h"

/* A thread also lists those that another completed, whose ids may since have been given out again. */
static void settle(struct traffic *traffic, const struct open_note *note) {
    const struct record *record = &note->record;
    const struct unfinished_request *request = requests_find(&traffic->requests, record->request);
    enum record_kind kind = record->kind == RECORD_OPEN_RECV ? RECORD_IRECV : RECORD_ICOLLECTIVE;
    if (!request || record->communicator == NONE || request->kind != kind || request->location != note->location)
        return;
    if (kind == RECORD_ICOLLECTIVE)
        traffic_join(traffic, &(struct open_call){.location = note->location}, record, 0);
    else
        identify(requests_take(&traffic->requests, record->request, kind)->posted, record->communicator,
                 traffic_peer(traffic, record), record->tag, 0, OPERATION_REAL | OPERATION_OPEN);
}

void traffic_settle_open_requests(struct traffic *traffic) {
    for (size_t i = 0; i < traffic->open_notes.count; i++)
        settle(traffic, &traffic->open_notes.items[i]);
    struct rank_log *log = &traffic->post->ranks[traffic->rank];
    log->has_open_requests = traffic->open_notes.count > 0;
    log->has_unnamed_collectives |= requests_have_kind(&traffic->requests, RECORD_ICOLLECTIVE);
    log->has_unnamed_receives |= requests_have_kind(&traffic->requests, RECORD_IRECV);
}
