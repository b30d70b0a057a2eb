// The manifest, and the checking and mending of a file by it. An input is the manifest, and optionally that file.
#include "tests/fuzz/stage.h"

extern "C" {
#include "formats/otf2/manifest.h"
}

// What was read can be written, and reads the same again.
static void write_and_compare(const manifest &listed) {
    manifest again{};
    error failure{};
    if (!manifest_write(&listed, ARCHIVE_VERSION, "again", &failure) || !manifest_read(&again, "again", &failure) ||
        again.damage.message[0] ||
        !std::equal(listed.checksums.items, listed.checksums.items + listed.checksums.count, again.checksums.items,
                    again.checksums.items + again.checksums.count))
        abort();
    manifest_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const auto files = split(begin_run(data, size), next_file);
    put_file(MANIFEST_FILE, files[0]);
    put_file("traces.def", files.back());
    manifest listed{};
    error failure{};
    if (manifest_read(&listed, MANIFEST_FILE, &failure)) {
        file_content content{};
        bool mended = false;
        manifest_read_file_as(&listed, ".", "traces.def", "traces.def", &content, &mended, &failure);
        free(content.bytes);
        write_and_compare(listed);
    }
    manifest_free(&listed);
    return 0;
}
