# shellcheck shell=bash
# Sourced by the scripts in tools/. It moves to the project's root and offers `need GROUP...`, which installs what is
# missing on Debian 12, and elsewhere lists it.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 2

# GROUP, Debian's package, and a command that succeeds if the thing is there, however it was installed.
requirements() {
    cat <<'LIST'
build  bazel-bootstrap            has bazel
build  gcc                        has gcc
build  g++                        has g++
build  pkg-config                 has pkg-config
build  python3                    PATH=/bin:/usr/bin:/usr/local/bin has python3
build  libzstd-dev                [ -n "${WITH_ZSTD:-}" ] || pkg-config libzstd
build  libopen-trace-format2-dev  [ -n "${WITH_OTF2:-}" ] || pkg-config otf2
build  libdw-dev                  [ -n "${WITH_DW:-}" ] || pkg-config libdw
build  libjansson-dev             [ -n "${WITH_JANSSON:-}" ] || pkg-config jansson
build  libopenmpi-dev             [ -n "${WITH_OPENMPI:-}${WITH_MPICH:-}" ] || pkg-config ompi-c || pkg-config mpich
run    libopenmpi-dev             pkg-config ompi-c
run    openmpi-bin                has mpirun.openmpi || has ompi_info
test   libopenmpi-dev             pkg-config ompi-c
test   libmpich-dev               pkg-config mpich
test   mpich                      has mpirun.mpich
test   libpapi-dev                pkg-config papi
test   papi-tools                 has papi_command_line
test   linux-perf                 has perf
test   clang                      has clang
test   libomp-dev                 test -e "$(clang -print-file-name=include)/omp.h"
test   gfortran                   has gfortran
test   python3-mpi4py             /usr/bin/python3 -c 'import mpi4py'
test   iproute2                   PATH=$PATH:/sbin:/usr/sbin has ip
test   libgtest-dev               pkg-config gtest_main
test   libgmock-dev               pkg-config gmock
test   nlohmann-json3-dev         pkg-config nlohmann_json
test   otf2-tools                 has otf2-print
test   zstd                       has zstd
test   vite                       test -x /usr/bin/vite
test   eztrace                    has eztrace
test   strace                     has strace
test   libhdf5-openmpi-dev        pkg-config hdf5-openmpi
test   libnetcdf-dev              pkg-config netcdf
test   procps                     has pkill
test   libclang-rt-14-dev         test -e "$(clang -print-file-name=libclang_rt.fuzzer-"$(uname -m)".a)"
test   hpcc                       has hpcc
test   valgrind                   has callgrind_annotate
test   chromium                   has chromium
test   fonts-dejavu-core          fc-list | grep .
test   cmake                      has cmake
test   make                       has make
test   groff-base                 has groff
test   zsh                        has zsh
test   environment-modules        test -e /usr/share/modules/init/bash
test   python3-jsonschema         /usr/bin/python3 -c 'import jsonschema'
deb    dpkg-dev                   has dpkg-shlibdeps
deb    git                        has git
web    nodejs                     has node
web    npm                        has npm
petsc  libpetsc-real-dev          pkg-config petsc
petsc  libpetsc3.18-dev-examples  test -d /usr/share/petsc/3.18/share/petsc/examples
test   python3-petsc4py-real      test -d /usr/lib/petscdir/petsc3.18/*-real/lib/python3/dist-packages/petsc4py
foam   openfoam                   has interFoam
foam   openfoam-examples          test -d /usr/share/doc/openfoam-examples/examples/multiphase
bench  uftrace                    has uftrace
bench  eztrace                    has eztrace
bench  gromacs                    has gmx_mpi
bench  quantum-espresso-data      test -d /usr/share/espresso/pseudo
bench  zstd                       has zstd
bench  linux-perf                 has perf
bench  time                       test -x /usr/bin/time
lammps lammps                     has lmp
lammps lammps-examples            test -f /usr/share/lammps/examples/melt/in.melt
slurm  slurmctld                  PATH=$PATH:/usr/sbin has slurmctld
slurm  slurmd                     PATH=$PATH:/usr/sbin has slurmd
slurm  slurm-client               has srun
slurm  libpmix-dev                pkg-config pmix
slurm  bsdutils                   has script
cases  python3-otf2               /usr/bin/python3 -c 'import otf2'
lint   clang-format               has clang-format
lint   clang-tidy                 has clang-tidy
lint   shellcheck                 has shellcheck
lint   flake8                     /usr/bin/python3 -m flake8 --version
lint   mypy                       /usr/bin/python3 -m mypy --version
LIST
}

has() {
    type -P "$1" >/dev/null
}

# Not every launcher runs tools/bazel, which explains this. conda-forge's does not.
bazel() {
    case $(command bazel --version) in
    "bazel "[78].*) command bazel --bazelrc=tools/build/workspace.bazelrc "$@" ;;
    *) command bazel "$@" ;;
    esac
}

is_debian_12() {
    grep -qx 'ID=debian' /etc/os-release 2>/dev/null && grep -qx 'VERSION_ID="12"' /etc/os-release
}

install_packages() {
    local as_root=()
    if ! is_debian_12; then
        echo "These are missing (by their names in Debian 12): $*" >&2
        echo "Install them, or load their modules, and run this again." >&2
        exit 2
    fi
    if [ "$(id -u)" != 0 ]; then
        has sudo || {
            echo "Ask an administrator to run: apt-get install $*" >&2
            exit 2
        }
        as_root=(sudo)
    fi
    echo "Installing${as_root[*]:+ with sudo}: $*" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

need() {
    local group package probe missing=()
    while read -r group package probe; do
        if [[ " $* " == *" $group "* ]] && ! eval "$probe" </dev/null >/dev/null 2>&1; then
            [[ " ${missing[*]} " == *" $package "* ]] || missing+=("$package")
        fi
    done < <(requirements)
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
    # Bazel remembers that an optional library was absent. A change of this variable makes it look again.
    SYSTEM_LIBRARIES_CHECKSUM=$(pkg-config --list-all 2>/dev/null | sort | cksum)
    export SYSTEM_LIBRARIES_CHECKSUM
}

# The linters of the report's script, a driver for Chromium, and speedscope. They stay outside the checkout.
need_web_tools() {
    need web
    local cache
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/spur/web-$(cksum <tools/web/package-lock.json | cut -d' ' -f1)
    if [ ! -e "$cache/installed" ]; then
        echo "Installing the packages of tools/web/package.json in $cache" >&2
        mkdir -p "$cache"
        cp tools/web/package.json tools/web/package-lock.json "$cache"
        (cd "$cache" && npm ci --silent --ignore-scripts --no-audit --no-fund && touch installed)
    fi
    export NODE_PATH=$cache/node_modules
}

# need_conda NAME PACKAGE...: an environment of conda-forge's packages in $CONDA_CACHE/NAME, which is kept.
CONDA_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/spur/conda
need_conda() {
    local folder=$CONDA_CACHE/$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    echo "Installing from conda-forge in $folder: $*" >&2
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$folder/installed"
}

need_conda_mpich() {
    need_conda mpich 'mpich=3.4.*=h*' mpi4py=4.1 python=3.12
}

# Lets Open MPI run in a container, and with more ranks than cores.
allow_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
}

quiet_build() {
    bazel build --noshow_progress --show_result=0 --ui_event_filters=-info "$@"
}
