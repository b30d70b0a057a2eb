// Every command that reads a trace and needs nothing special in it.
#pragma once

#include "tests/end_to_end/harness.h"

// Each follows `spur`, and $t is the trace. `check` is not here, since its status depends on what it finds.
inline const std::vector<std::string> every_command = {
    "explain $t",
    "predict $t --instant-network",
    "summary $t",
    "summary $t --style petsc",
    "tree $t",
    "waits $t",
    "io $t",
    "info $t --per-rank",
    "dump $t >records",
    "diff $t $t",
    "watch $t",
    "report $t -o page.html",
    "export $t --to folded -o out",
    "export $t --to speedscope -o out",
    "export $t --to callgrind -o out",
    "export $t --to perfetto -o out",
    "export $t --to otf2 --force -o exported",
    "view $t --viewer otf2-print >records",
};

inline const std::string halo_trace = "$SOURCE/tools/bench/halo_trace ";

// For a shell. `flip FILE OFFSET [BIT]` flips a bit, and `halfway FILE` gives an offset.
inline const std::string flipping = R"sh(
    flip() { printf "\\$(printf %o $(($(od -An -tu1 -j$2 -N1 $1) ^ 1 << ${3:-0})))" | dd of=$1 bs=1 seek=$2 conv=notrunc status=none; }
    halfway() { echo $(($(stat -c %s $1) / 2)); }
)sh";
