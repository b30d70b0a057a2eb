/* A simulated MPI run on several hosts. It is made up in true nanoseconds, and knows its waits by the definitions of
 * docs/metrics.md. Its trace has the times that each host's clock would have read. */
#pragma once

#include <functional>
#include <memory>
#include <random>

#include "tests/analyzer/analysis.h"

constexpr int64_t microsecond = 1000, millisecond = 1000 * microsecond, second = 1000 * millisecond;

/* How far a host's clock is ahead, at a true time since the start of the run. Both are in nanoseconds. */
using ClockError = std::function<double(size_t host, double ns)>;

class Cluster {
public:
    /* A message takes between one and two of these. */
    static constexpr int64_t latency_ns = 20 * microsecond;

    Cluster(uint64_t seed, size_t hosts, size_t ranks_per_host = 1);

    int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random() % (high - low + 1)); }

    void compute(size_t rank, int64_t ns) { now_ns[rank] += ns; }
    void compute_all(int64_t least_ns, int64_t most_ns);
    void message(size_t from, size_t to);
    /* The trace pairs a receive with a send that comes so much later. */
    void false_message(size_t from, size_t to, int64_t early_ns);
    /* Each rank exchanges with both neighbours in a ring, and waits for all at once. */
    void halo();
    void allreduce();
    void broadcast(size_t root);
    /* A collective that each rank leaves at once, such as "allreduce,bytes=0". */
    void collective_without_waiting(const std::string &name, const std::string &record);
    /* Errors of up to so much at the start, which grow at up to that rate. */
    ClockError random_clocks(int64_t offset_ns, double drift);

    std::unique_ptr<Script> trace(const ClockError &error, bool is_measured = true) const;

    const size_t host_count, rank_count;
    std::vector<int64_t> now_ns, waited_ns, call_counts; /* by rank. The calls are those that may wait */

private:
    int64_t transfer_ns() { return between(latency_ns, 2 * latency_ns); }
    void call(size_t rank, const std::string &name, const std::string &records, int64_t end_ns);
    void wait(size_t rank, const std::string &name, const std::string &records, int64_t needed_ns);

    std::mt19937_64 random;
    std::vector<std::string> texts;
};
