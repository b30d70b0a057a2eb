/* What the format tests share: scratch folders, whole files, and records as lines of text that can be compared. */
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#undef FAIL /* spur has a macro of this name too */
extern "C" {
#include "formats/model/trace.h"
}

using Lines = std::vector<std::string>;

struct TraceCloser {
    void operator()(trace *opened) const { opened->close(opened); }
};
using OpenTrace = std::unique_ptr<trace, TraceCloser>;

/* A new, empty folder that goes with the object. */
struct Scratch {
    Scratch();
    Scratch(const Scratch &) = delete;
    ~Scratch();
    std::string path;
};

std::string read_file(const std::string &path);
void write_file(const std::string &path, const std::string &content);

/* The time, the kind and each field that the kind has. `subject` stands for what the record refers to by index. */
std::string record_line(const record &item, const std::string &subject);

/* All records of a location. A communicator reads "NAME(0,2|1)", with its groups' ranks, or "?" if unknown. */
Lines read_lines(const trace &source, uint32_t location, std::string *damage = nullptr);

/* Names only the first difference, since the lists are long. */
testing::AssertionResult same_lines(const Lines &expected, const Lines &actual);
