// The expected records as a template, in which $n is the next rank and $p the previous one.
#include "tests/end_to_end/conformance_records.h"

#include <algorithm>
#include <sstream>
#include <vector>

// "use NAME TO FROM" stands for the calls that name, use and free a communicator.
static const char *const calls = R"(Init
Bsend; send peer=$n tag=1 bytes=4
Recv; recv peer=$p tag=1 bytes=4
Irecv; irecv req=a
Ssend; send peer=$n tag=2 bytes=8
Wait; irecv_done peer=$p tag=2 bytes=8 req=a
Irecv; irecv req=a
Barrier; collective; collective_done op=barrier bytes=0 received=0
Rsend; send peer=$n tag=3 bytes=12
Wait; irecv_done peer=$p tag=3 bytes=12 req=a
Sendrecv; send peer=$n tag=4 bytes=16; recv peer=$p tag=4 bytes=16
Sendrecv_replace; send peer=$n tag=5 bytes=20; recv peer=$p tag=5 bytes=20
Send
Recv
Sendrecv; send comm=MPI_COMM_SELF peer=0 tag=7 bytes=48; recv comm=MPI_COMM_SELF peer=0 tag=7 bytes=48
Irecv; irecv req=a
Issend; isend peer=$n tag=10 bytes=4 req=b
Waitall; irecv_done peer=$p tag=10 bytes=4 req=a; isend_done req=b
Irecv; irecv req=a
Issend; isend peer=$n tag=11 bytes=4 req=b
Testall; irecv_done peer=$p tag=11 bytes=4 req=a; isend_done req=b
Irecv; irecv req=a
Issend; isend peer=$n tag=12 bytes=4 req=b
Waitany; irecv_done peer=$p tag=12 bytes=4 req=a
Testany; isend_done req=b
Irecv; irecv req=a
Issend; isend peer=$n tag=13 bytes=4 req=b
Test; irecv_done peer=$p tag=13 bytes=4 req=a
Waitsome; isend_done req=b
Irecv; irecv req=a
Issend; isend peer=$n tag=14 bytes=4 req=b
Wait; isend_done req=b
Testsome; irecv_done peer=$p tag=14 bytes=4 req=a
Waitany
Isend; isend peer=$n tag=15 bytes=4 req=a
Isend
Ibsend; isend peer=$n tag=16 bytes=8 req=b
Recv; recv peer=$p tag=16 bytes=8
Recv; recv peer=$p tag=15 bytes=4
Waitall; isend_done req=a; isend_done req=b
Irecv; irecv req=a
Cancel
Wait; cancelled req=a
Isend; isend peer=$n tag=18 bytes=4 req=a
Request_free; isend_done req=a
Probe; probed peer=$p tag=18
Iprobe
Recv; recv peer=$p tag=18 bytes=4
Recv_init
Send_init
Startall; irecv req=a; isend peer=$n tag=20 bytes=24 req=b
Waitall; irecv_done peer=$p tag=20 bytes=24 req=a; isend_done req=b
Start; irecv req=a
Start; isend peer=$n tag=20 bytes=24 req=b
Waitall; irecv_done peer=$p tag=20 bytes=24 req=a; isend_done req=b
Wait
Request_free
Request_free
Bsend; send peer=$n tag=21 bytes=4
Bsend; send peer=$n tag=22 bytes=8
Mprobe; irecv req=a
Mrecv; irecv_done peer=$p tag=21 bytes=4 req=a
Mprobe; irecv req=a
Imrecv
Wait; irecv_done peer=$p tag=22 bytes=8 req=a
Bcast; collective; collective_done op=bcast root=1 bytes={0,24,0} received=8
Scatter; collective; collective_done op=scatter root=1 bytes={0,24,0} received=8
Scatterv; collective; collective_done op=scatterv root=1 bytes={0,24,0} received={4,8,12}
Gather; collective; collective_done op=gather root=1 bytes={8,0,8} received={0,16,0}
Gatherv; collective; collective_done op=gatherv root=1 bytes={4,8,12} received={0,24,0}
Reduce; collective; collective_done op=reduce root=1 bytes=8 received={0,24,0}
Allgather; collective; collective_done op=allgather bytes=24 received=24
Allgatherv; collective; collective_done op=allgatherv bytes={8,16,24} received={20,16,12}
Alltoall; collective; collective_done op=alltoall bytes=24 received=24
Alltoallv; collective; collective_done op=alltoallv bytes=24 received={12,24,36}
Alltoallw; collective; collective_done op=alltoallw bytes=24 received={12,24,36}
Allreduce; collective; collective_done op=allreduce bytes=16 received=16
Reduce_scatter; collective; collective_done op=reduce_scatter bytes=24 received={12,24,36}
Reduce_scatter_block; collective; collective_done op=reduce_scatter_block bytes=24 received=24
Scan; collective; collective_done op=scan bytes={24,16,8} received={8,16,24}
Exscan; collective; collective_done op=exscan bytes={16,8,0} received={0,8,16}
Iallreduce; icollective req=a
Wait; icollective_done op=allreduce bytes=24 received=24 req=a
Comm_dup; collective; collective_done op=handle bytes=0 received=0
use dup $n $p
Comm_idup; icollective req=a
Wait; icollective_done op=handle bytes=0 received=0 req=a
use idup $n $p
Comm_split; collective; collective_done op=handle bytes=0 received=0
use split {0,0,1} {0,0,1}
Comm_split_type; collective; collective_done op=handle bytes=0 received=0
use shared $n $p
Comm_create; collective; collective_done op=handle bytes=0 received=0
02:use create {0,0,1} {0,0,1}
02:Comm_create_group; collective; collective_done op=handle comm=group bytes=0 received=0
02:use group {0,0,1} {0,0,1}
02:Comm_create_group; collective; collective_done op=handle comm=group bytes=0 received=0
02:use group {0,0,1} {0,0,1}
Cart_create; collective; collective_done op=handle bytes=0 received=0
Cart_sub; collective; collective_done op=handle comm=grid bytes=0 received=0
use row $n $p
use grid $n $p
Graph_create; collective; collective_done op=handle bytes=0 received=0
use graph $n $p
Comm_split; collective; collective_done op=handle bytes=0 received=0
Intercomm_create; collective; collective_done op=handle comm=inter bytes=0 received=0
Comm_set_name
0:Send; send comm=inter peer=1 tag=41 bytes=4
2:Recv; recv comm=inter peer=0 tag=41 bytes=4
Bcast; collective; collective_done op=bcast comm=inter root={1,-3,-2} bytes={0,0,4} received={4,0,0}
Intercomm_merge; collective; collective_done op=handle comm=inter bytes=0 received=0
use merged $n $p
Finalize
)";

static std::string fill_in(std::string line, int rank) {
    for (size_t at; (at = line.find('$')) != std::string::npos;)
        line.replace(at, 2, std::to_string((rank + (line[at + 1] == 'n' ? 1 : 2)) % 3));
    for (size_t at; (at = line.find('{')) != std::string::npos;) {
        size_t length = line.find('}') - at - 1;
        std::istringstream values(line.substr(at + 1, length));
        std::string value;
        for (int i = 0; i <= rank; i++)
            std::getline(values, value, ',');
        line.replace(at, length + 2, value);
    }
    return line;
}

std::string expected_calls(int rank) {
    return calls_of_rank(calls, rank);
}

std::string calls_of_rank(const char *pattern, int rank) {
    std::istringstream lines(pattern);
    std::ostringstream out;
    for (std::string line; std::getline(lines, line);) {
        size_t colon = line.find(':');
        if (colon != std::string::npos && line.find(static_cast<char>('0' + rank)) > colon)
            continue;
        line = fill_in(line.substr(colon + 1), rank);
        std::string word, name, to, from;
        std::istringstream(line) >> word >> name >> to >> from;
        if (word == "use")
            out << "Comm_set_name\nSendrecv; send comm=" << name << " peer=" << to
                << " tag=30 bytes=4; recv comm=" << name << " peer=" << from << " tag=30 bytes=4\nComm_free\n";
        else
            out << line << "\n";
    }
    return out.str();
}

static char letter_of(std::vector<std::string> &open, const std::string &kind, const std::string &id) {
    bool starts = kind.find("_done") == std::string::npos && kind != "cancelled";
    auto place = std::find(open.begin(), open.end(), starts ? "" : id);
    if (place == open.end())
        return '?';
    *place = starts ? id : "";
    return static_cast<char>('a' + (place - open.begin()));
}

std::string dumped_calls(const std::string &dump) {
    std::istringstream lines(dump);
    std::vector<std::string> open(26);
    std::string out, call;
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        std::string location, time, kind, word;
        words >> location >> time >> kind;
        if (kind == "enter") {
            words >> word;
            call = word.substr(4);
        } else if (kind == "leave") {
            out += call.rfind("Request_get_status", 0) == 0 ? "" : call + "\n";
        } else if (kind != "flush" && kind != "polls") {
            for (call += "; " + kind; words >> word;)
                if (word != "comm=MPI_COMM_WORLD" && word != "req=0")
                    call += " " + (word.rfind("req=", 0) == 0 && line.find("window=") == std::string::npos
                                       ? std::string("req=") + letter_of(open, kind, word)
                                       : word);
        }
    }
    return out;
}
