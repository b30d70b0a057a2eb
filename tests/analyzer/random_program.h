/* Seeded random scripts, with all the disorder that a trace may have. */
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <string>

using std::to_string;

/* Writes a script in which every operation has its partners. The ranks' clocks are not kept in step, so messages may
 * arrive before they are sent. Thread t of a rank has the ticks that leave the remainder t. */
class RandomProgram {
public:
    /* Without the C library's calls on files, older builds can read it too. */
    RandomProgram(uint64_t seed, int steps, bool has_file_calls = true) : random(seed), processes(2 + below(3)) {
        std::vector<size_t> world(processes.size());
        std::iota(world.begin(), world.end(), 0);
        std::vector<size_t> part = world;
        std::rotate(part.begin(), part.begin() + 1, part.end());
        part.resize(2 + below(part.size() - 1));
        text = "comm:part=";
        for (size_t member : part)
            text += to_string(member) + ",";
        for (Process &process : processes)
            process.threads.resize(1 + below(max_threads));

        for (int step = 0; step < steps; step++) {
            bool whole = below(2);
            size_t choice = below(has_file_calls ? 13 : 11);
            if (choice >= 11)
                add_plain_file_call(processes[below(processes.size())]);
            else if (choice < 4)
                add_local(processes[below(processes.size())]);
            else if (choice < 7)
                add_message(whole ? world : part, whole ? ",on=world" : ",on=part");
            else if (choice < 8)
                add_collective(whole ? world : part, whole ? ",on=world" : ",on=part");
            else if (choice < 9 && below(2))
                add_file_call(whole ? world : part, whole ? ",on=world" : ",on=part");
            else if (choice < 9)
                add_epoch(whole ? world : part, whole ? ",on=world" : ",on=part");
            else
                add_wait(processes[below(processes.size())]);
        }
        for (Process &process : processes) {
            while (!process.pending.empty())
                add_wait(process);
            add_call(process, 0, "MPI_Finalize", "");
            for (const Thread &thread : process.threads)
                text += (&thread == process.threads.data() ? "\nrank" : "\nthread") + thread.text;
        }
    }

    std::string text;

private:
    static constexpr size_t max_threads = 3;

    struct Thread {
        std::string text;
        uint64_t time = 0;
        std::vector<std::string> open;
    };

    struct Process {
        std::vector<Thread> threads;
        uint64_t last_begin = 0;
        std::vector<std::string> pending; /* the records that complete its requests */
    };

    size_t below(size_t limit) { return random() % limit; }

    /* Moves the thread on to one of its own ticks. Calls begin in the order in which they are made here. */
    std::string next_time(Process &process, size_t index) {
        uint64_t time = std::max(process.threads[index].time, process.last_begin) + below(4);
        while (time % max_threads != index)
            time++;
        process.threads[index].time = process.last_begin = time;
        return " " + to_string(time);
    }

    void add_call(Process &process, size_t index, const std::string &name, const std::string &records) {
        Thread &thread = process.threads[index];
        thread.text += next_time(process, index);
        thread.time += max_threads * below(6);
        thread.text += ".." + to_string(thread.time) + " " + name + " " + records;
    }

    void add_local(Process &process) {
        size_t index = below(process.threads.size());
        Thread &thread = process.threads[index];
        thread.text += next_time(process, index);
        size_t choice = below(10);
        if (choice < 2) {
            thread.text += " flops:" + to_string(below(1000)) + ".1";
        } else if (choice < 3) {
            thread.text += " -Stray";
        } else if (thread.open.size() < 4 && (choice < 7 || thread.open.empty())) {
            thread.open.emplace_back(std::array{"A", "B", "C", "@S", "@T"}[below(5)]);
            thread.text += " +" + thread.open.back();
        } else {
            std::swap(thread.open.back(), thread.open[below(thread.open.size())]);
            thread.text += " -" + thread.open.back();
            thread.open.pop_back();
        }
    }

    void add_message(const std::vector<size_t> &members, const std::string &on) {
        size_t from = below(members.size());
        size_t to = below(members.size());
        Process &sender = processes[members[from]];
        Process &receiver = processes[members[to]];
        size_t thread = below(receiver.threads.size());
        std::string options = on + ",tag=" + to_string(below(3));
        options += ",bytes=" + to_string(below(1000));
        std::string request = ",req=" + to_string(++requests);
        size_t choice = below(8);
        if (choice < 4) {
            add_call(sender, below(sender.threads.size()), "MPI_Send", "send:" + to_string(to) + options);
        } else {
            add_call(sender, below(sender.threads.size()), "MPI_Isend", "isend:" + to_string(to) + options + request);
            sender.pending.push_back((choice == 7 ? "cancelled" : "isend_done") + request);
        }
        if (choice == 7)
            return;
        request = ",req=" + to_string(++requests);
        if (below(2)) {
            add_call(receiver, thread, "MPI_Recv", "recv:" + to_string(from) + options);
        } else {
            add_call(receiver, thread, "MPI_Irecv", "irecv" + request);
            receiver.pending.push_back("irecv_done:" + to_string(from) + options + request);
        }
    }

    void add_collective(const std::vector<size_t> &members, const std::string &on) {
        std::string name = std::array{"barrier", "allreduce", "scan", "bcast", "reduce", "create"}[below(6)];
        std::string options = (name == "bcast" || name == "reduce" ? ":" + to_string(below(members.size())) : "") + on;
        std::string request = ",req=" + to_string(++requests);
        std::string completion = "i" + name + "_done" + options + request;
        bool blocking = below(3);
        for (size_t member : members) {
            add_call(processes[member], 0, (blocking ? "MPI_" : "MPI_I") + name,
                     blocking ? name + options : "icollective" + request);
            if (!blocking)
                processes[member].pending.push_back(completion);
        }
    }

    void add_file_call(const std::vector<size_t> &members, const std::string &on) {
        std::string request = ",req=" + to_string(++requests);
        std::string done = "io_done,bytes=" + to_string(requests) + on;
        std::string completion = done + request;
        std::string records = "io,code=13" + on + request;
        bool blocking = below(2);
        if (blocking)
            records = "io,code=9" + on + " " + done;
        for (size_t member : members) {
            add_call(processes[member], 0, blocking ? "MPI_File_write_all" : "MPI_File_iwrite_all", records);
            if (!blocking)
                processes[member].pending.push_back(completion);
        }
    }

    /* Some have another inside, as in Score-P's traces. */
    void add_plain_file_call(Process &process) {
        size_t index = below(process.threads.size());
        std::string on = std::string(",on=") + std::array{"/a", "/b1", "/b2"}[below(3)];
        std::string done = " io_done,bytes=" + to_string(below(10000)) + on;
        size_t choice = below(4);
        if (choice == 3)
            process.threads[index].text += next_time(process, index) + " +io:fwrite io,code=1" + on;
        if (choice == 0)
            add_call(process, index, "io:stat", "metadata,code=1" + on);
        else
            add_call(process, index, choice == 1 ? "io:read" : "io:write",
                     (choice == 1 ? "io" : "io,code=1") + on + done);
        if (choice == 3)
            process.threads[index].text += next_time(process, index) + done + " -io:fwrite";
    }

    void add_epoch(const std::vector<size_t> &members, const std::string &on) {
        size_t origin = members[below(members.size())];
        size_t place = below(members.size());
        std::string with_origin = "group_sync,with=" + to_string(origin) + on;
        std::string with_target = "group_sync,with=" + to_string(members[place]) + on;
        std::string access = ":" + to_string(place) + on + ",bytes=" + to_string(below(1000));
        bool puts = below(2);
        add_call(processes[members[place]], 0, "MPI_Win_post", with_origin);
        add_call(processes[origin], 0, "MPI_Win_start", with_target);
        add_call(processes[origin], 0, puts ? "MPI_Put" : "MPI_Get", (puts ? "put" : "get") + access);
        add_call(processes[origin], 0, "MPI_Win_complete", with_target);
        add_call(processes[members[place]], 0, "MPI_Win_wait", with_origin);
    }

    void add_wait(Process &process) {
        std::string records;
        bool is_io = true;
        for (size_t count = 1 + below(5); count > 0 && !process.pending.empty(); count--) {
            std::swap(process.pending.back(), process.pending[below(process.pending.size())]);
            records += " " + process.pending.back();
            is_io &= process.pending.back().rfind("io_done", 0) == 0;
            process.pending.pop_back();
        }
        /* Such a wait is I/O only from the last change of stage in it, and the main thread's has none. */
        add_call(process, below(process.threads.size()) * (records.empty() || !is_io), "MPI_Waitall", records);
    }

    std::mt19937_64 random;
    std::vector<Process> processes;
    uint64_t requests = 0;
};
