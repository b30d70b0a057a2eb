load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:offline_formats_users"])

c_library(
    name = "common",
    srcs = [
        "chunk_writer.c",
        "library.c",
        "manifest.c",
        "placement_text.c",
    ],
    hdrs = [
        "chunk_writer.h",
        "conventions.h",
        "library.h",
        "manifest.h",
        "placement_text.h",
        "roles.h",
    ],
    deps = [
        "//formats/base:offline",
        "//formats/journal:writer",
        "//formats/model",
        "@otf2",
        "@zstd",
    ],
)

c_library(
    name = "reader",
    srcs = [
        "anchor.c",
        "archive.h",
        "chunks.c",
        "chunks.h",
        "copy.c",
        "decode_marks.c",
        "decode_records.c",
        "decoder.c",
        "decoder.h",
        "definition_file.c",
        "definition_file.h",
        "fields.h",
        "id_map.c",
        "id_map.h",
        "local_definitions.c",
        "next_values.c",
        "read_definitions.c",
        "read_samples.c",
        "read_teams.c",
        "reader.c",
        "renamed.c",
        "renamed.h",
        "stored_definitions.c",
        "stored_definitions.h",
        "usual_records.c",
    ],
    hdrs = [
        "event_types.h",
        "reader.h",
    ],
    copts = ["-fno-math-errno"],  # so that a clock map rounds without a call
    deps = [":common"],
)

c_library(
    name = "writer",
    srcs = [
        "chunk_sink.c",
        "write_definitions.c",
        "write_events.c",
        "write_local_definitions.c",
        "write_local_definitions.h",
    ],
    hdrs = [
        "chunk_sink.h",
        "writer.h",
    ],
    deps = [":common"],
)
