// That spur records all of MPI, under each MPI that it has wrappers for.
#include <regex>

#include "tests/end_to_end/conformance_records.h"
#include "tests/end_to_end/harness.h"
#include "tests/formats/libotf2_judge.h"

using testing::ElementsAre;
using testing::IsEmpty;

class Coverage : public EndToEnd, public testing::WithParamInterface<std::string> {
protected:
    std::string launch(int ranks, const std::string &program, const std::string &arguments) const {
        return "spur record -f -o t -- mpirun." + GetParam() + " -np " + std::to_string(ranks) + " " + program +
               (GetParam() == "mpich" ? ".mpich " : " ") + arguments;
    }

    void expect_calls(const std::string &part, const std::string &calls) {
        must_record(launch(3, "extras", part));
        for (int rank = 0; rank < 3; rank++)
            EXPECT_EQ(dumped_calls(output_of("spur dump t | grep '^" + std::to_string(rank) +
                                             "' | sed 's/\"window 0\"/w/' | sed s,=$(pwd -P)/,=,g")),
                      calls_of_rank(("Init_thread\n" + calls + "Finalize\n").c_str(), rank));
        expect_sound_archive();
    }

    void expect_sound_archive() {
        EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
        expect_sound_export("t");
        EXPECT_TRUE(decoder_agrees_with_libotf2(folder + "/exported/traces.otf2"));
    }
};

INSTANTIATE_TEST_SUITE_P(Mpis, Coverage, testing::Values("openmpi", "mpich"),
                         [](const auto &mpi) { return mpi.param; });

// All of these are local, and quick. None communicates, synchronises or does I/O.
static const char *const not_recorded[] = {
    // Datatypes, operations, groups and the like, and converting their handles
    "(Type|Op|Group|Info|Status|Errhandler|Aint|Keyval|Attr)_.*|Address|Dims_create",
    ".*_(c2f|f2c|c2f08|f082c|f2f08|f082f|toint|fromint)",
    // Attributes, names and error handlers of objects
    ".*_(keyval|attr|errhandler)|(Add|Remove)_error_.*|Error_(class|string)|(Comm|Win)_get_name|Win_set_name",
    // Questions that the process answers from its own memory
    "Get_(address|count|elements|elements_x|library_version|processor_name|version)|Wtime|Wtick|Test_cancelled",
    "Initialized|Finalized|Is_thread_main|Query_thread|Session_get_.*|Win_(get_group|get_info|shared_query)",
    "Comm_(rank|size|group|compare|remote_group|remote_size|test_inter|get_info|get_parent)|Topo_test",
    "Cart_(coords|get|map|rank|shift)|(Cartdim|Graphdims)_get|Graph_(get|map)|(Dist_g|G)raph_neighbors(_count)?",
    "File_get_(amode|atomicity|byte_offset|group|info|position|type_extent|view)|Register_datarep",
    "Get_hw_resource_info|Abi_.*",
    // Work on the process's own memory, which is computing
    "(Alloc|Free)_mem|Buffer_attach|(Comm|Session)_attach_buffer|(Pack|Unpack)(_external)?(_size)?|Reduce_local",
    // The program's own requests, and the interfaces for tools
    "Grequest_(start|complete)|T_.*",
};

TEST_P(Coverage, EveryFunctionIsWrappedOrExcused) {
    auto exported = [this](const std::string &library) {
        return lines_of(
            output_of("nm -D --defined-only " + library + " | sed -nE 's/.* PMPI_([A-Z]([a-z]|_[a-z]).*)/\\1/p'"));
    };
    std::string program = GetParam() == "mpich" ? "extras.mpich" : "extras";
    std::vector<std::string> offered =
        exported("$(ldd $(which " + program + ") | awk '/libmpi(ch)?\\.so/ { print $3 }')");
    std::vector<std::string> wrapped =
        lines_of(output_of("strings $PREFIX/lib/libspur-mpi.so.0 | sed -n 's/^PMPI_//p' | grep -vx Get_version"));
    EXPECT_GT(offered.size(), 350U);
    std::vector<std::regex> excuses;
    for (const char *pattern : not_recorded)
        excuses.emplace_back(std::string("(") + pattern + ")(_c)?");
    for (const std::string &name : offered) {
        bool is_wrapped = std::count(wrapped.begin(), wrapped.end(), name) > 0;
        bool is_excused =
            std::any_of(excuses.begin(), excuses.end(), [&](const auto &each) { return std::regex_match(name, each); });
        EXPECT_NE(is_wrapped, is_excused) << "MPI_" << name;
    }
}

TEST_P(Coverage, OneSidedCalls) {
    expect_calls("windows", R"(Win_allocate; fence; window_create window=w; fence_done window=w
Win_fence; fence; fence_done window=w
Put; put window=w peer=$n bytes=8{ req=1, req=2,}
Get; get window=w peer=$n bytes=12{ req=1, req=2,}
Put
Win_fence; fence; access_done window=w{ req=1, req=2,}; fence_done window=w
Win_lock; lock window=w mode=exclusive peer=$p
Accumulate; atomic window=w mode=accumulate peer=$p bytes=16 received=0{ req=2,, req=1}
Fetch_and_op; atomic window=w mode=fetch_and_accumulate peer=$p bytes=0 received=4{ req=2,, req=1}
Compare_and_swap; atomic window=w mode=compare_and_swap peer=$p bytes=8 received=4{ req=2,, req=1}
Win_unlock; access_done window=w{ req=2,, req=1}; unlock window=w peer=$p
Barrier; collective; collective_done op=barrier bytes=0 received=0
Win_lock_all; lock window=w mode=shared
Rget_accumulate; atomic window=w mode=fetch_and_accumulate peer=$n bytes=4 received=4{ req=1, req=2,}
Wait
Win_flush; access_done window=w{ req=1, req=2,}
Win_unlock_all; unlock window=w
Barrier; collective; collective_done op=barrier bytes=0 received=0
Win_post; group_sync window=w mode=open partners=$p
Win_start; group_sync window=w mode=open partners=$n
Put; put window=w peer=$n bytes=20{ req=1, req=2,}
Win_complete; group_sync window=w mode=close partners=$n; access_done window=w{ req=1, req=2,}
Win_wait; group_sync window=w mode=close partners=$p
Win_free; fence; window_free window=w; fence_done window=w
)");
    EXPECT_EQ(output_of("otf2-print exported/traces.otf2 | grep -c '^RMA_PUT .*Bytes: 8,'"), "3\n");
    const Json total = json_of("summary t")["total"];
    EXPECT_THAT(per_rank(total, "bytes_sent"), testing::Each(8 + 16 + 8 + 4 + 20));
    EXPECT_THAT(per_rank(total, "bytes_received"), testing::Each(12 + 4 + 4 + 4));
}

TEST_P(Coverage, FileCalls) {
    expect_calls("files", R"(File_open; metadata file=data mode=open; file_open file=data mode=read_write
File_write_at_all; io file=data mode=write_all bytes=8; io_done file=data bytes=8
File_iwrite_at; io file=data mode=iwrite bytes=4 req=a
Wait; io_done file=data bytes=4 req=a
File_sync; io file=data mode=flush_all bytes=0; io_done file=data bytes=0
File_close; file_close file=data
Barrier; collective; collective_done op=barrier bytes=0 received=0
File_open; metadata file=data mode=open; file_open file=data mode=read
File_read_all_begin; io file=data mode=iread_all bytes=12
File_read_all_end; io_done file=data bytes=12
File_read_at; io file=data mode=read bytes=40; io_done file=data bytes=8
File_close; file_close file=data
)");
    EXPECT_TRUE(json_of("io t")["total"]["bytes_per_s"].is_null()) << "some transfers are not blocking";
    EXPECT_THAT(output_of("spur report t -o -"), testing::ContainsRegex("\"bytes_per_s\": ?null"));
    const Json opening = event_of(json_of("summary t"), "MPI_File_open");
    EXPECT_NEAR(sum_of(opening, "io_s") + sum_of(opening, "sync_s"), sum_of(opening, "time_s"), 1e-9);
    EXPECT_EQ(output_of("otf2-print -G exported/traces.otf2 | grep -c '^IO_HANDLE'"), "3\n")
        << "each open, and the path";
}

TEST_P(Coverage, NeighbourhoodCollectives) {
    expect_calls("neighbours", R"(Cart_create; collective; collective_done op=handle bytes=0 received=0
Comm_set_name
02:Neighbor_allgather; source comm=line peer=1; collective; collective_done op=neighbor_allgather comm=line bytes=8 received=8
1:Neighbor_allgather; source comm=line peer=0; source comm=line peer=2; collective; collective_done op=neighbor_allgather comm=line bytes=16 received=16
Dist_graph_create_adjacent; collective; collective_done op=handle bytes=0 received=0
Comm_set_name
Ineighbor_alltoallv; source comm=ring peer=$p; icollective req=a
Wait; icollective_done op=neighbor_alltoallv comm=ring bytes={4,8,12} received={12,4,8} req=a
)");
    EXPECT_THAT(per_rank(json_of("summary t")["total"], "collectives"), ElementsAre(2, 2, 2));
}

TEST_P(Coverage, LargeCountsAndPersistentCollectives) {
    if (GetParam() == "openmpi" && output_of("ompi_info | awk '/MPI API/ { print $3 }'") < "4")
        GTEST_SKIP() << "this Open MPI does not have MPI 4";
    expect_calls("mpi4", R"(Sendrecv_c; send peer=$n tag=1 bytes=12; recv peer=$p tag=1 bytes=12
Allgatherv_c; collective; collective_done op=allgatherv bytes={12,24,36} received=24
Allreduce_init
Start; icollective req=a
Wait; icollective_done op=allreduce comm="persistent collective" bytes=24 received=24 req=a
Start; icollective req=a
Wait; icollective_done op=allreduce comm="persistent collective" bytes=24 received=24 req=a
Request_free
Isendrecv; isend peer=$n tag=2 bytes=8 req=a; irecv req=b
Wait; isend_done req=a; irecv_done peer=$p tag=2 bytes=8 req=b
Psend_init
Precv_init
Startall; irecv req=a
Pready_range; isend comm="partitioned messages" peer=$n tag=3 bytes=24 req=b
Waitall; isend_done req=b; irecv_done comm="partitioned messages" peer=$p tag=3 bytes=24 req=a
Request_free
Request_free
)");
}

TEST_P(Coverage, MessageBeyondTwoGibibytes) {
    must_record(launch(2, "extras", "huge"));
    Json total = json_of("summary t")["total"];
    EXPECT_THAT(per_rank(total, "bytes_sent"), ElementsAre(2100. * (1 << 20), 0));
    EXPECT_THAT(per_rank(total, "bytes_received"), ElementsAre(0, 2100. * (1 << 20)));
}

// A rank that gives its core away in each poll has many short folds, and long events, which are not folded.
static const std::string spinning = "OMPI_MCA_mpi_yield_when_idle=0 ";

TEST_P(Coverage, PollsFoldAndKeepTheirCountAndTime) {
    for (bool folded : {true, false}) {
        must_record(spinning + (folded ? "" : "SPUR_NO_FOLD=1 ") + launch(2, "extras", "polls"));
        Json summary = json_of("summary t");
        EXPECT_THAT(per_rank(event_of(summary, "MPI_Test"), "count"), ElementsAre(50000, 0));
        const Json &probes = event_of(summary, "MPI_Iprobe");
        EXPECT_THAT(per_rank(probes, "count"), ElementsAre(100000, 0));
        EXPECT_EQ(sum_of(probes, "sync_s"), sum_of(probes, "time_s"));
        // Squares of many short calls, not the square of their total.
        double time_s = sum_of(probes, "time_s");
        EXPECT_THAT(sum_of(probes, "time2_s2"),
                    testing::AllOf(testing::Ge(time_s * time_s / 100000), testing::Lt(time_s * time_s)));
        EXPECT_NEAR(sum_of(summary["patterns"], "polling_s"), time_s + sum_of(event_of(summary, "MPI_Test"), "time_s"),
                    1e-9);
        double records = json_of("info t")["records"];
        EXPECT_TRUE(folded ? records < 1000 : records > 300000) << records;
        if (folded)
            expect_sound_archive();
    }
}

TEST_P(Coverage, PollsFoldWithTheEventsAroundThem) {
    must_record(spinning + launch(1, "extras", "wrapped_polls"));
    const Json tree = json_of("tree t --no-functions");
    const Json summary = json_of("summary t");
    EXPECT_EQ(sum_of(node_of(tree, {"progress"}), "count"), 30100);
    EXPECT_EQ(sum_of(node_of(tree, {"progress", "control", "MPI_Iprobe"}), "count"), 30100);
    EXPECT_EQ(sum_of(node_of(tree, {"progress", "data", "MPI_Iprobe"}), "count"), 60200);
    for (const char *name : {"progress", "control", "data"}) {
        const Json &event = event_of(summary, name);
        double time_s = sum_of(event, "time_s");
        EXPECT_EQ(sum_of(event, "count"), 30100);
        EXPECT_THAT(time_s / 30100, testing::AllOf(testing::Gt(event["call_min_s"]), testing::Lt(event["call_max_s"])));
        EXPECT_THAT(sum_of(event, "time2_s2"), testing::AllOf(testing::Gt(time_s * time_s / 30100),
                                                              testing::Lt(time_s * event["call_max_s"].get<double>())));
    }
    EXPECT_EQ(output_of("spur dump t | grep -c 'enter work'"), "100\n");
    EXPECT_LT(json_of("info t")["records"], 30100) << "a turn has 12";
    expect_sound_archive();
}

TEST_P(Coverage, FoldsOfEventsAreWholeWhileTheyGrowAndAfterAKill) {
    must_record(spinning + (GetParam() == "mpich" ? "SPUR_RINGS=memory " : "") + launch(1, "extras", "endless_polls") +
                R"sh( & recorder=$!
        await 'spur summary t 2>/dev/null | grep control >/dev/null'
        for i in 1 2 3; do spur summary t --format json >$i.json; done
        kill_ranks $recorder
        await '! spur summary t 2>&1 | grep "not ended"'
        spur summary t --format json >4.json)sh");
    for (const char *file : {"1.json", "2.json", "3.json", "4.json"}) {
        const Json summary = Json::parse(output_of(std::string("cat ") + file));
        double turns = sum_of(event_of(summary, "progress"), "count");
        // The thread goes on while its ring is copied.
        EXPECT_NEAR(sum_of(event_of(summary, "data"), "count"), turns, 0.5 * turns + 2) << file;
        EXPECT_NEAR(sum_of(event_of(summary, "MPI_Iprobe"), "count"), 3 * turns, 1.5 * turns + 6) << file;
        EXPECT_THAT(warning_codes(summary), Not(testing::Contains("end_without_begin")));
    }
}

TEST_P(Coverage, RequestsPassBetweenThreads) {
    must_record(launch(2, "extras", "threads"));
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["threads"], 14);
    EXPECT_EQ(summary["messages"]["matched"], 600);
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Waitall"), "recvs"), ElementsAre(300, 300));
    EXPECT_EQ(json_of("info t")["records_by_kind"]["isend_done"], 600);
    expect_sound_archive();
}

TEST_P(Coverage, HandlesThatThreadsReuseAreNotMixedUp) {
    must_record(launch(1, "extras", "threads_copy"));
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["messages"]["matched"], 30000);
    EXPECT_THAT(warning_codes(summary), IsEmpty());
}

TEST_P(Coverage, RequestThatACallbackCompletesEndsInTheOuterCall) {
    expect_calls("callback", R"(Comm_dup; collective; collective_done op=handle bytes=0 received=0
Irecv; irecv req=a
Send; send peer=$n tag=0 bytes=4
Comm_free; irecv_done peer=$p tag=0 bytes=4 req=a
Irecv; irecv req=a
Send; send peer=$n tag=1 bytes=4
Wait; irecv_done peer=$p tag=1 bytes=4 req=a
)");
}

TEST_P(Coverage, ReceivesCountThoughTheirWaitFails) {
    must_record(launch(2, "extras", "truncation"));
    EXPECT_EQ(json_of("summary t")["messages"]["matched"], 4);
}

TEST_P(Coverage, RefusedCallsLeaveNoMessage) {
    EXPECT_EQ(must_record(launch(2, "extras", "errors")).out, "3 refused\n");
    EXPECT_THAT(per_rank(json_of("summary t")["total"], "sends"), ElementsAre(1, 1));
    expect_sound_archive();
}

TEST_P(Coverage, AbortLeavesAnArchiveThatShowsIt) {
    EXPECT_NE(record(launch(2, "extras", "aborts")).status, 0);
    EXPECT_EQ(json_of("info t")["format"], "otf2+zstd");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], false);
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Abort"), "unfinished"), ElementsAre(0, 1));
}

TEST_P(Coverage, RandomTrafficEqualsItsOwnLog) {
    // MPICH spins, and is slow with more ranks than cores.
    int ranks = GetParam() == "mpich" ? 2 : 4;
    for (const std::string seed : {"1", "2"}) {
        must_record(launch(ranks, "random_traffic", seed + " 60"));
        for (int rank = 0; rank < ranks; rank++) {
            std::string log = "log." + std::to_string(rank);
            std::string dump = "spur dump t -r " + std::to_string(rank) + " | cut -d' ' -f3-7";
            // Sends must be in their order. Receives complete in any.
            std::string sends = output_of("grep '^isend ' " + log);
            EXPECT_GT(lines_of(sends).size(), 100U);
            EXPECT_EQ(output_of(dump + " | grep '^isend '"), sends);
            EXPECT_EQ(output_of(dump + " | grep ^irecv_done | sort"), output_of("grep ^irecv_done " + log + " | sort"));
        }
        Json info = json_of("info t");
        EXPECT_EQ(info["records_by_kind"]["isend_done"], info["messages"]["matched"]);
        EXPECT_THAT(warning_codes(info), IsEmpty());
    }
}

TEST_P(Coverage, SeveralProgramsInOneJob) {
    std::string suffix = GetParam() == "mpich" ? ".mpich" : "";
    must_record(launch(1, "extras", "errors : -np 1 sh -c 'extras" + suffix + " errors; true'"));
    EXPECT_EQ(json_of("summary t")["ranks"], 2);
    expect_sound_archive();
}
