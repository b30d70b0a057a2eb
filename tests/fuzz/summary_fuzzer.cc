// Saved summaries and trees, through `spur diff`. An input is a byte for the options, and one or two such files.
#include "tests/fuzz/stage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const std::vector<std::string> options = {"--wide", "--format json", "--format csv", "--fail-above 5%"};
    const auto files = split(begin_run(data, size).substr(size > 0), next_file);
    put_file("old.json", files[0]);
    put_file("new.json", files.back());
    run_spur("diff old.json new.json " + options[size > 0 ? data[0] % options.size() : 0]);
    return 0;
}
