/* libotf2_writer TRACE FOLDER
 *
 * The peer of sealing. It writes a trace's events and messages as plain OTF2, and prints the CPU seconds that libotf2
 * took. Reading the trace is not counted. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/journal/clock.h"
#include "formats/otf2/library.h"
#include "formats/trace/open.h"

enum { STRETCH_RECORDS = 16 * CURSOR_BATCH };

static void write_record(OTF2_EvtWriter *out, const struct record *record) {
    uint64_t time = record->time_ticks;
    if (record->kind == RECORD_ENTER)
        OTF2_EvtWriter_Enter(out, NULL, time, record->region);
    else if (record->kind == RECORD_LEAVE)
        OTF2_EvtWriter_Leave(out, NULL, time, record->region);
    else if (record->kind == RECORD_SEND)
        OTF2_EvtWriter_MpiSend(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes);
    else if (record->kind == RECORD_RECV)
        OTF2_EvtWriter_MpiRecv(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes);
    else if (record->kind == RECORD_IRECV)
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, time, record->request);
    else if (record->kind == RECORD_IRECV_DONE)
        OTF2_EvtWriter_MpiIrecv(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes,
                                record->request);
    else if (record->kind == RECORD_COLLECTIVE)
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, time);
    else if (record->kind == RECORD_COLLECTIVE_DONE)
        OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, time, record->code, record->communicator, record->peer,
                                        record->bytes, record->bytes_received);
}

static uint64_t write_location(const struct trace *trace, uint32_t location, OTF2_Archive *archive) {
    static struct record records[STRETCH_RECORDS + CURSOR_BATCH];
    struct cursor *cursor = trace->open_cursor(trace, location);
    OTF2_EvtWriter *out = must(OTF2_Archive_GetEvtWriter(archive, location));
    uint64_t spent_ns = 0;
    for (size_t more = 1; more > 0;) {
        size_t count = 0;
        while (count < STRETCH_RECORDS && (more = cursor->read(cursor, records + count)) > 0)
            count += more;
        spent_ns -= clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        for (size_t i = 0; i < count; i++)
            write_record(out, &records[i]);
        if (more == 0)
            OTF2_Archive_CloseEvtWriter(archive, out);
        spent_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    }
    cursor->close(cursor);
    return spent_ns;
}

int main(int count, char **arguments) {
    struct error error = {"usage: libotf2_writer TRACE FOLDER"};
    struct trace *trace = count == 3 ? trace_open(arguments[1], &error) : NULL;
    bool good = trace != NULL;
    uint64_t spent_ns = 0;
    if (good) {
        otf2_begin_work();
        OTF2_Archive *archive = must(otf2_create_archive(arguments[2], OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX));
        OTF2_Archive_OpenEvtFiles(archive);
        for (uint32_t location = 0; location < trace->definitions.locations.count; location++)
            spent_ns += write_location(trace, location, archive);
        OTF2_Archive_CloseEvtFiles(archive);
        OTF2_Archive_Close(archive);
        trace->close(trace);
        good = otf2_went_well(&error);
    }
    if (good)
        printf("= %f\n", (double)spent_ns / 1e9);
    else
        fprintf(stderr, "%s\n", error.message);
    return !good;
}
