#!/usr/bin/env bash
# prelink.sh OUTPUT.a INPUT.a...
# Joins the inputs into one object whose names cannot clash with a program's. Only __wrap_NAME stays global, and
# public_NAME, which becomes NAME.
set -euo pipefail
archive=$1
shift
object=${archive%.a}.o
trap 'rm -f "$object"' EXIT

# The final link may discard a section group, and could not then resolve a local name in it.
ld -r --force-group-allocation --whole-archive "$@" -o "$object"
objcopy --wildcard --keep-global-symbol='public_*' --keep-global-symbol='__wrap_*' "$object"
mapfile -t renames < <(nm --extern-only --defined-only "$object" |
    sed -n 's/.* public_\(.*\)/--redefine-sym=public_\1=\1/p')
objcopy "${renames[@]}" "$object"
ar rcsD "$archive" "$object"
