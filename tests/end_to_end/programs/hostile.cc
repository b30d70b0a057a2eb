// hostile SECONDS
//
// All that a sampler can trip over, at once: malloc, exceptions, dlopen, fork, short threads, events and MPI.
// It prints "whole" if every result was right.
#include <dlfcn.h>
#include <mpi.h>
#include <spur/spur.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

std::atomic<bool> is_over{false};
std::atomic<long> faults{0};

void allocate() {
    std::vector<std::string> texts;
    for (size_t i = 0; i < 300; i++)
        texts.emplace_back(1 + i * i, 'x');
    faults += texts.back().size() != 1 + 299 * 299;
}

__attribute__((noinline)) int descend(int depth) { // NOLINT(misc-no-recursion): the stack must be deep
    const std::string held(40, 'y');
    if (depth == 0)
        throw std::runtime_error(held);
    return descend(depth - 1) + static_cast<int>(held.size());
}

void throw_and_catch() {
    try {
        faults += 1 + descend(30);
    } catch (const std::runtime_error &error) {
        faults += error.what()[0] != 'y';
    }
}

// Every glibc has it, and nothing else holds it.
void load_and_unload() {
    void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
    faults += library == nullptr || dlsym(library, "__ctype_get_mb_cur_max") == nullptr || dlclose(library) != 0;
}

void start_a_thread() {
    std::thread(allocate).join();
}

void record_events() {
    static const spur_event event = spur_event_register("hot");
    for (int i = 0; i < 100; i++) {
        spur_event_begin(event);
        spur_event_end(event);
    }
    throw_and_catch();
}

void fork_a_child(int round) {
    const pid_t child = fork();
    if (child == 0 && round % 3 == 0)
        execlp("true", "true", nullptr);
    if (child == 0) {
        allocate();
        _exit(0);
    }
    int status = -1;
    faults += waitpid(child, &status, 0) != child || status != 0;
}

void reduce_for(std::chrono::steady_clock::duration length) {
    const auto end = std::chrono::steady_clock::now() + length;
    for (int value = 0; std::chrono::steady_clock::now() < end;)
        for (int i = 0; i < 100; i++)
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MIN, MPI_COMM_SELF);
}

} // namespace

int main(int count, char **arguments) {
    int provided = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    const std::chrono::duration<double> length(std::strtod(arguments[1], nullptr));
    const auto end = std::chrono::steady_clock::now() + length;
    std::vector<std::thread> threads;
    for (void (*job)() : {allocate, throw_and_catch, load_and_unload, start_a_thread, record_events})
        threads.emplace_back([job] {
            while (!is_over)
                job();
        });
    for (int round = 0, goes_on = 1; goes_on != 0; round++) {
        const auto start = std::chrono::steady_clock::now();
        fork_a_child(round);
        reduce_for(2 * (std::chrono::steady_clock::now() - start));
        goes_on = std::chrono::steady_clock::now() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    is_over = true;
    for (std::thread &thread : threads)
        thread.join();
    MPI_Finalize();
    std::puts(faults == 0 ? "whole" : "broken");
    return faults != 0;
}
