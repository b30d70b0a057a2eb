// A filter file, and what it is asked. An input is the file, and optionally a name and the patterns of --exclude.
#include "tests/fuzz/stage.h"

extern "C" {
#include "formats/filter/filter.h"
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    auto parts = split(begin_run(data, size), next_file);
    parts.resize(3);
    const std::string name(parts[1].substr(0, 200));
    const std::string excluded(parts[2]);
    put_file("rules", parts[0]);
    filter rules{};
    error failure{};
    if (filter_read_file(&rules, "rules", &failure) &&
        filter_add_options(&rules, nullptr, excluded.c_str(), &failure)) {
        const filter_subject subject = {name.c_str(), "solve", nullptr, "_Z5solvei", "src/solve.cc"};
        if (filter_excludes(&rules, &subject) && filter_is_empty(&rules))
            abort();
    } else if (!failure.message[0]) {
        abort();
    }
    filter_free(&rules);
    return 0;
}
