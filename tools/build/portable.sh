# shellcheck shell=bash
# Sourced after setup.sh. Builds an installation that runs on any x86-64 Linux with glibc 2.28 or later, such as RHEL 8:
# this machine's gcc compiles against conda-forge's copy of that glibc, and the libraries that spur needs go along.

OLDEST_GLIBC=2.28
PORTABLE=$CONDA_CACHE/portable
SYSROOT=$PORTABLE/x86_64-conda-linux-gnu/sysroot

otf2_archive() {
    gcc -print-file-name="lib$(pkg-config --libs-only-l otf2 | sed 's/^-l\([^ ]*\).*/\1/').a"
}

can_be_portable() {
    [ "$(uname -m)" = x86_64 ] && { has micromamba || [ -e "$PORTABLE/installed" ]; } && [ -f "$(otf2_archive)" ]
}

# Of all that the tarball carries. conda-forge keeps them beside the packages in its cache.
gather_licenses() {
    local package source
    mkdir "$PORTABLE/licenses"
    for package in elfutils jansson zstd libzlib liblzma bzip2; do
        source=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$PORTABLE/conda-meta/$package"-[0-9]*.json)
        cp -r "$source/info/licenses" "$PORTABLE/licenses/$package"
    done
    source=/usr/share/doc/libopen-trace-format2-dev/copyright
    [ ! -e $source ] || install -D -m 644 $source "$PORTABLE/licenses/otf2/copyright"
}

# Leaves a compiler in $PORTABLE/cc.
need_portable_compiler() {
    need_conda portable --always-copy sysroot_linux-64=$OLDEST_GLIBC elfutils jansson zstd zstd-static patchelf
    # The linker finds these first. zstd is in every recorded process, where it must not take the place of the
    # program's own. conda-forge has no OTF2. Of C++'s library, spur uses only the demangler.
    mkdir -p "$PORTABLE/archives"
    ln -sf "$PORTABLE/lib/libzstd.a" "$(otf2_archive)" "$(gcc -print-file-name=libstdc++.a)" "$PORTABLE/archives"
    [ -d "$PORTABLE/licenses" ] || gather_licenses
    {
        printf '#!/usr/bin/env bash\nexec '
        printf '%q ' "$(type -P gcc)" "--sysroot=$SYSROOT" "-B$SYSROOT/usr/lib64" -idirafter "$PORTABLE/include" \
            -idirafter /usr/include "-L$PORTABLE/archives" "-L$SYSROOT"{,/usr}/lib64 "-L$PORTABLE/lib" \
            "-Wl,-rpath,$PORTABLE/lib"
        printf '"$@"\n'
    } >"$PORTABLE/cc"
    chmod +x "$PORTABLE/cc"
}

# carry_libraries PREFIX FILE: copies what the file needs from conda-forge to PREFIX/lib/spur. The copies get names of
# their own, so that a program that asks for libz.so.1 never gets spur's. libgcc must be the program's.
carry_libraries() {
    local patchelf=$PORTABLE/bin/patchelf folder=$1/lib/spur needed copy
    for needed in $("$patchelf" --print-needed "$2"); do
        [[ -e $PORTABLE/lib/$needed && $needed != libgcc_s.* ]] || continue
        copy=libspur-${needed#lib}
        if [ ! -e "$folder/$copy" ]; then
            install -m 755 "$PORTABLE/lib/$needed" "$folder/$copy"
            "$patchelf" --set-soname "$copy" "$folder/$copy"
            carry_libraries "$1" "$folder/$copy"
        fi
        "$patchelf" --replace-needed "$needed" "$copy" "$2"
    done
    # shellcheck disable=SC2016 # the loader expands it
    "$patchelf" --set-rpath '$ORIGIN:$ORIGIN/'"$(realpath --relative-to="$(dirname "$2")" "$folder")" "$2"
}

binaries_in() {
    find "$1/bin" "$1/lib" -type f \( -name spur -o -name '*.so' -o -name '*.so.*' \)
}

# install_portable [OPTION OF tools/install...] PREFIX
install_portable() {
    local prefix=${!#} file files
    need_portable_compiler
    CC=$PORTABLE/cc INSTALL_CONFIG=portable tools/install "$@"
    cp -r "$PORTABLE/licenses" "$prefix/share/doc/spur"
    mapfile -t files < <(binaries_in "$prefix")
    for file in "${files[@]}"; do
        carry_libraries "$prefix" "$file"
    done
}
