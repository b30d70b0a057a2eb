/* A trace in memory, from words separated by white space. One tick is one second.
 *
 *   comm:pair=2,0  comm:bridge=0,1/2    a communicator or an inter-communicator, by its members. `world` always exists
 *   rank  thread                        starts the next rank's main thread, or another thread of that rank
 *   helper                              starts a process outside MPI, after all ranks
 *   5                                   sets the time
 *   +A  -A                              enters and leaves. `@name` is a stage, and `MPI_name` an MPI call
 *   1..6 A                              enters at 1, and leaves at 6. Of the records that follow, those that complete
 *                                       something lie at 6, as in a real trace
 *   flops:100  tick                     work done; a record that only shows that the thread lives
 *   send:1,tag=7,bytes=8,on=pair        a record, by its name in RECORD_KINDS, with its peer
 *   irecv,req=1  irecv_done:0,req=1
 *   barrier  bcast:0  ibcast_done:0,req=1   the end of a collective, by its name in COLLECTIVES, with its root
 *                                       (`self` and `own` are MPI_ROOT and MPI_PROC_NULL)
 *   alltoall,reach=neighbours           a neighbourhood collective
 *   create  icreate_done,req=1          the making of a communicator
 *   fence_done,on=pair  io,code=9       each communicator has a window and a file
 *   1..6 io:write io,code=1,on=/a io_done,bytes=8,on=/a     a call of the C library, on the file of that path
 *   fold,calls=9                        the next instance stands for so many
 *   group_sync,with=0+2                 a step of an epoch with those ranks
 *   awaits_recv,tag=any  awaits_collective,op=barrier  polls,calls=5  cut,code=3     without a peer, any is meant
 *   step  steps_end  snapshot           marks
 *   throttled:A,calls=9,code=1          calls of an event that was entered before; with the code, recursive ones
 *   tally,code=11,bytes=1,received=2,count=3     totals, with their three values
 *   spurs                               the trace is one of spur's own
 */
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#undef FAIL /* spur has a macro of this name too */
extern "C" {
#include "formats/model/trace.h"
}

class Script : public trace {
public:
    /* A cursor gives at most `batch` records at a time. */
    explicit Script(const std::string &text, size_t batch = CURSOR_BATCH);
    Script(const Script &) = delete;
    ~Script();

    /* Rank r becomes rank new_ranks[r]. Every communicator keeps its members in their order. */
    void renumber(const std::vector<uint32_t> &new_ranks);

    std::vector<std::vector<record>> records; /* by location */
    const size_t batch_size;

private:
    void add_location(bool new_rank);
    void add_communicator(const std::string &name, const std::string &members);
    uint32_t add_group(const std::string &members, char separator = ',');
    record &add_record(record_kind kind);
    void add_region_record(record_kind kind, const std::string &name);
    uint32_t add_plain_file(const std::string &file);
    void add_mark(known_counter known, bool begins);
    void add_operation(const std::string &word, uint64_t completion_ticks);

    uint64_t now_ticks = 0;
    std::vector<std::string> plain_files;
};
