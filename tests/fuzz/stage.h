// Where a fuzzer's input becomes files, and spur's commands run on them in the fuzzer's own process.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A mark between an input's parts survives insertions, which a length does not. seeds.py has the same ones.
constexpr std::string_view next_file = "\xF7<file>", next_piece = "\xF7<piece>";

std::vector<std::string_view> split(std::string_view bytes, std::string_view mark);

// Empties the working directory, which is one of the fuzzer's own, and gives the input as text.
std::string_view begin_run(const uint8_t *data, size_t size);

// It makes the folders too.
void put_file(const std::string &path, std::string_view content);

// The words follow `spur`. Gives the exit status, and aborts if it is none that spur has.
int run_spur(const std::string &words);

// One of the commands that read a trace, as the byte picks it.
void read_trace_by(char choice, const std::string &trace);

// As a zstd frame with a checksum.
std::string packed(std::string_view bytes);
