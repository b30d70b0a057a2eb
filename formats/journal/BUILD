load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "layout",
    hdrs = [
        "clock.h",
        "entry.h",
        "layout.h",
        "slot_kinds.h",
    ],
    visibility = ["//tools/build:formats_users"],
    deps = [
        "//formats/base",
        "//formats/model:records",
    ],
)

c_library(
    name = "variables",
    srcs = [
        "sample_options.c",
        "variables.c",
    ],
    hdrs = [
        "sample_options.h",
        "variables.h",
    ],
    visibility = ["//tools/build:formats_users"],
    deps = ["//formats/base"],
)

c_library(
    name = "writer",
    srcs = [
        "clock.c",
        "columns.c",
        "deaths.c",
        "descriptors.c",
        "entry.c",
        "file_system.c",
        "folder.c",
        "frame.c",
        "memory_rings.c",
        "once.c",
        "writer.c",
        "writer_parts.h",
    ],
    hdrs = [
        "columns.h",
        "deaths.h",
        "descriptors.h",
        "file_system.h",
        "folder.h",
        "frame.h",
        "once.h",
        "writer.h",
    ],
    copts = ["-ftree-vectorize"],  # for columns.c
    visibility = ["//tools/build:formats_users"],
    deps = [
        ":layout",
        ":variables",
        "//formats/base",
        "@zstd",
    ],
)

# Safe inside the user's process: it never exits.
c_library(
    name = "folding",
    srcs = [
        "folded_operations.c",
        "folding.c",
        "folding_state.h",
        "slices.c",
        "totals.c",
    ],
    hdrs = [
        "folding.h",
        "slices.h",
        "totals.h",
    ],
    visibility = ["//tools/build:formats_users"],
    deps = [":writer"],
)

c_library(
    name = "reader",
    srcs = [
        "compact.c",
        "cursor.c",
        "cursor_state.h",
        "description.c",
        "failure.c",
        "files.c",
        "namer.c",
        "namesakes.c",
        "namesakes.h",
        "open_requests.c",
        "open_requests.h",
        "presence.c",
        "process.c",
        "process_log.c",
        "process_names.c",
        "process_parts.h",
        "process_placement.c",
        "process_rings.c",
        "reader.c",
        "slot_reader.c",
        "slot_reader.h",
        "slot_records.c",
        "unify.h",
        "unify_clocks.c",
        "unify_communicators.c",
        "unify_ranks.c",
        "unify_samples.c",
        "unify_teams.c",
        "usual_slots.c",
    ],
    hdrs = [
        "compact.h",
        "cursor.h",
        "description.h",
        "failure.h",
        "namer.h",
        "presence.h",
        "process.h",
        "reader.h",
    ],
    copts = ["-fno-math-errno"],  # so that a clock map rounds without a call
    visibility = ["//tools/build:offline_formats_users"],
    deps = [
        ":writer",
        "//formats/base:offline",
        "//formats/model",
        "//formats/symbols",
    ],
)
