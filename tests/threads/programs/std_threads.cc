// C++'s threads: a worker holds a mutex, then keeps the main thread waiting for a notification, and then for its end.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "stopwatch.h"

namespace {

std::mutex table_mutex, ready_mutex;
std::condition_variable is_ready;
std::atomic<bool> has_begun;
double released_s, notified_s, ended_s;

NOT_INLINED void fill_table() {
    {
        const std::lock_guard<std::mutex> guard(table_mutex);
        has_begun = true;
        work_ms(200);
        released_s = now_s();
    }
    work_ms(200);
    {
        const std::lock_guard<std::mutex> guard(ready_mutex);
        notified_s = now_s();
    }
    is_ready.notify_one();
    work_ms(200);
    ended_s = now_s();
}

} // namespace

int main() {
    std::thread worker(fill_table);
    while (!has_begun)
        work_ms(1);
    double start_s = now_s();
    [] { table_mutex.lock(); }();
    table_mutex.unlock();
    const double lock_s = positive(released_s - start_s);

    start_s = now_s();
    std::unique_lock<std::mutex> lock(ready_mutex);
    is_ready.wait_for(lock, std::chrono::seconds(60), [] { return notified_s > 0; });
    const double notified_after_s = positive(notified_s - start_s);

    start_s = now_s();
    worker.join();
    printf("{\"lock_s\": %f, \"thread_wait_s\": %f}\n", lock_s, notified_after_s + positive(ended_s - start_s));
}
