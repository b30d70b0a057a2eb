/* Writes each rank's calls in the notation of script.h. */
#include "tests/clocks/cluster.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace {

constexpr int64_t start_ns = 1000 * second, overhead_ns = microsecond;

} // namespace

Cluster::Cluster(uint64_t seed, size_t hosts, size_t ranks_per_host)
    : host_count(hosts), rank_count(hosts * ranks_per_host), now_ns(rank_count, start_ns), waited_ns(rank_count),
      call_counts(rank_count), random(seed), texts(rank_count, " rank " + std::to_string(start_ns) + " +main") {}

void Cluster::call(size_t rank, const std::string &name, const std::string &records, int64_t end_ns) {
    texts[rank] += " " + std::to_string(now_ns[rank]) + ".." + std::to_string(end_ns) + " MPI_" + name + " " + records;
    now_ns[rank] = end_ns;
}

void Cluster::wait(size_t rank, const std::string &name, const std::string &records, int64_t needed_ns) {
    waited_ns[rank] += std::max<int64_t>(needed_ns - now_ns[rank], 0);
    call_counts[rank]++;
    call(rank, name, records, std::max(now_ns[rank] + overhead_ns, needed_ns + transfer_ns()));
}

void Cluster::compute_all(int64_t least_ns, int64_t most_ns) {
    for (size_t rank = 0; rank < rank_count; rank++)
        compute(rank, between(least_ns, most_ns));
}

void Cluster::message(size_t from, size_t to) {
    int64_t sent_ns = now_ns[from];
    call(from, "Send", "send:" + std::to_string(to), sent_ns + overhead_ns);
    wait(to, "Recv", "recv:" + std::to_string(from), sent_ns);
}

void Cluster::false_message(size_t from, size_t to, int64_t early_ns) {
    call(to, "Recv", "recv:" + std::to_string(from) + ",tag=9", now_ns[to] + overhead_ns);
    waited_ns[to] += overhead_ns;
    now_ns[from] = std::max(now_ns[from], now_ns[to] + early_ns);
    call(from, "Send", "send:" + std::to_string(to) + ",tag=9", now_ns[from] + overhead_ns);
}

/* A message makes progress once both its sides are in MPI_Waitall. */
void Cluster::halo() {
    std::vector<int64_t> sent_ns = now_ns;
    for (size_t rank = 0; rank < rank_count; rank++) {
        size_t left = (rank + rank_count - 1) % rank_count;
        size_t right = (rank + 1) % rank_count;
        call(rank, "Startall",
             "irecv,req=1 irecv,req=2 isend:" + std::to_string(left) + ",tag=1,req=3 isend:" + std::to_string(right) +
                 ",tag=2,req=4",
             now_ns[rank] + overhead_ns);
        wait(rank, "Waitall",
             "irecv_done:" + std::to_string(right) + ",tag=1,req=1 irecv_done:" + std::to_string(left) +
                 ",tag=2,req=2 isend_done,req=3 isend_done,req=4",
             std::max(sent_ns[left], sent_ns[right]) + overhead_ns);
    }
}

void Cluster::allreduce() {
    int64_t last_ns = *std::max_element(now_ns.begin(), now_ns.end());
    for (size_t rank = 0; rank < rank_count; rank++)
        wait(rank, "Allreduce", "allreduce,bytes=8", last_ns);
}

void Cluster::broadcast(size_t root) {
    std::string record = "bcast:" + std::to_string(root) + ",bytes=8";
    for (size_t rank = 0; rank < rank_count; rank++)
        if (rank != root)
            wait(rank, "Bcast", record, now_ns[root]);
    call(root, "Bcast", record, now_ns[root] + overhead_ns);
}

void Cluster::collective_without_waiting(const std::string &name, const std::string &record) {
    for (size_t rank = 0; rank < rank_count; rank++)
        call(rank, name, record, now_ns[rank] + overhead_ns);
}

ClockError Cluster::random_clocks(int64_t offset_ns, double drift) {
    std::vector<std::pair<double, double>> lines(host_count);
    for (auto &[offset, rate] : lines) {
        offset = static_cast<double>(between(-offset_ns, offset_ns));
        rate = drift * static_cast<double>(between(-1000, 1000)) / 1000;
    }
    return [lines](size_t host, double ns) { return lines[host].first + lines[host].second * ns; };
}

std::unique_ptr<Script> Cluster::trace(const ClockError &error, bool is_measured) const {
    std::string text;
    for (size_t rank = 0; rank < rank_count; rank++)
        text += texts[rank] + " " + std::to_string(now_ns[rank]) + " -main";
    auto script = std::make_unique<Script>(text);
    script->definitions.ticks_per_second = second;
    script->definitions.wall_clock_only = !is_measured;
    script->definitions.creator = strdup("a simulation");
    for (size_t rank = 0; rank < rank_count; rank++) {
        size_t host = rank / (rank_count / host_count);
        free(script->definitions.ranks.items[rank].host);
        script->definitions.ranks.items[rank].host = strdup(("node" + std::to_string(host)).c_str());
        for (record &record : script->records[rank])
            record.time_ticks += std::llround(error(host, static_cast<double>(record.time_ticks - start_ns)));
    }
    return script;
}
