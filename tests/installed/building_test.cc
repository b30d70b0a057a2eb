// What other people's builds rely on: symbols, sonames, CMake, the module file, and SPUR_DISABLE.
#include "tests/end_to_end/harness.h"

namespace {

using Building = EndToEnd;

// A name may be added to the list, and never taken from it. spur_internal_* is for spur's own libraries.
TEST_F(Building, ExportedSymbolsArePinned) {
    output_of(
        R"sh(exported() { nm --defined-only "$@" | awk '$2 ~ /[A-Z]/ && $3 !~ /^(__odr_asan|_)/ {print $3}' | LC_ALL=C sort; }
        { exported -D $PREFIX/lib/libspur.so.0; exported -D $PREFIX/lib/libspur-analyze.so.0; } |
            diff $SOURCE/tests/installed/exported_symbols.txt - >&2 &&
        diff <(exported -D $PREFIX/lib/libspur.so.0) <(exported -g $PREFIX/lib/libspur.a) >&2)sh");
    EXPECT_EQ(output_of(R"(nm -D --defined-only $PREFIX/lib/libspur-mpi.so.0 |
                           awk '$2 ~ /[A-Z]/ && $3 !~ /^(spur_internal_|__odr_asan|__gmon_start__|_end|_edata|__bss|GLIBC_)/ {print $3}' |
                           cut -d@ -f1 | LC_ALL=C sort | xargs)"),
              "_Exit __asan_default_options "
              "__cyg_profile_func_enter __cyg_profile_func_exit __dprintf_chk __fxstat __fxstat64 __fxstatat "
              "__fxstatat64 __longjmp_chk __lxstat __lxstat64 __open64_2 __open_2 __openat64_2 __openat_2 "
              "__pread64_chk __pread_chk __read_chk __realpath_chk __vdprintf_chk __xstat __xstat64 _exit _longjmp "
              "access aio_read aio_read64 aio_write aio_write64 chmod close close_range closedir closefrom "
              "copy_file_range creat creat64 daemon dl_iterate_phdr dladdr dlclose dprintf dup dup2 dup3 execl "
              "execle execlp execv execve execveat execvp execvpe faccessat fallocate fallocate64 fchmod fchmodat "
              "fclose fcntl fcntl64 fdatasync fexecve flock fopen fopen64 freopen freopen64 fstat fstat64 fstatat "
              "fstatat64 fsync ftruncate ftruncate64 futimens initgroups kill killpg link linkat lio_listio "
              "lio_listio64 lockf lockf64 longjmp lseek lseek64 lstat lstat64 mkdir mkdirat mmap mmap64 msync "
              "ompt_start_tool open open64 openat openat64 opendir orte_plm_base_setup_orted_cmd pclose "
              "posix_fallocate posix_fallocate64 pread pread64 preadv preadv2 preadv64 preadv64v2 prte_init "
              "pthread_barrier_init pthread_barrier_wait pthread_clockjoin_np pthread_cond_broadcast "
              "pthread_cond_clockwait pthread_cond_destroy pthread_cond_init pthread_cond_signal "
              "pthread_cond_timedwait pthread_cond_wait pthread_create pthread_join pthread_mutex_clocklock "
              "pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_unlock pthread_rwlock_clockrdlock "
              "pthread_rwlock_clockwrlock pthread_rwlock_rdlock pthread_rwlock_timedrdlock "
              "pthread_rwlock_timedwrlock pthread_rwlock_unlock pthread_rwlock_wrlock pthread_timedjoin_np pwrite "
              "pwrite64 pwritev pwritev2 pwritev64 pwritev64v2 quick_exit read readdir readdir64 readlink "
              "readlinkat readv realpath remove rename renameat renameat2 rmdir sem_clockwait sem_post "
              "sem_timedwait sem_wait sendfile sendfile64 setegid seteuid setgid setgroups setns setregid setresgid "
              "setresuid setreuid setuid siglongjmp splice stat stat64 statfs statfs64 statvfs statvfs64 statx "
              "symlink symlinkat sync sync_file_range syncfs syscall thrd_create truncate truncate64 unlink "
              "unlinkat unshare utimensat vdprintf wait wait3 wait4 waitid waitpid write writev\n");
    for (const std::string name : {"libspur", "libspur-mpi", "libspur-analyze"})
        EXPECT_THAT(output_of("readelf -d $PREFIX/lib/" + name + ".so"), HasSubstr("soname: [" + name + ".so.0]"));
}

TEST_F(Building, CMake) {
    output_of(R"sh(set -e; cp $SOURCE/docs/examples/{heat.c,slowest.c} .
        cat >CMakeLists.txt <<'TEXT'
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(MPI REQUIRED)
find_package(spur 0.1 REQUIRED)
add_executable(heat heat.c)
target_link_libraries(heat spur::mpi MPI::MPI_C)
add_executable(slowest slowest.c)
target_link_libraries(slowest spur::analyze)
TEXT
        cmake -B built -DCMAKE_PREFIX_PATH=$PREFIX -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined \
            -DCMAKE_BUILD_TYPE=Release && cmake --build built)sh");
    must_record("mpirun -np 2 -x SPUR_OUTPUT=t built/heat");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "MPI_Allreduce", "Solve"), "count"), 2 * 400);
    EXPECT_THAT(run("sed -i 's/spur 0.1/spur 99/' CMakeLists.txt && cmake -B built").err, HasSubstr("compatible"));
}

TEST_F(Building, TheModuleFindsItsInstallation) {
    const std::string load =
        ". /usr/share/modules/init/bash && PATH=/usr/bin:/bin && module use $place && module load spur "
        "&& type -P spur && pkg-config --modversion spur";
    const std::string expected = output_of("echo $PREFIX/bin/spur; spur --version | sed -n '1s/spur //p'");
    EXPECT_EQ(output_of("place=$PREFIX/share/spur/modulefiles; " + load), expected);
    EXPECT_EQ(
        output_of("mkdir -p site/spur && ln -s $PREFIX/share/spur/modulefiles/spur site/spur/1; place=$PWD/site; " +
                  load),
        expected);
}

TEST_F(Building, DisabledAnnotationsLeaveNothing) {
    const std::string options = " -DSPUR_DISABLE -Wall -Wextra -Werror -I $PREFIX/include ";
    output_of("mpicc" + options +
              "$SOURCE/docs/examples/heat.c -o heat && OMPI_CXX=clang++ mpicxx -DOMPI_SKIP_MPICXX -O1" + options +
              "$SOURCE/docs/examples/dot.cc -o dot");
    EXPECT_THAT(output_of("nm heat dot"), Not(HasSubstr("spur_")));
    EXPECT_EQ(output_of("mpirun -np 2 ./dot"), "5000\n");
    output_of(R"sh(names() { grep -oP "^$1 .*?\Kspur_\w+(?=\()" $PREFIX/include/spur/$2; }
        diff <(names SPUR_API spur.h) <(names SPUR_NOTHING_ disabled.h) >&2)sh");
}

TEST_F(Building, DisablingOneFileLeavesTheOthers) {
    output_of(R"sh(echo 'void quiet() { spur::scoped_stage s("Quiet"); spur::scoped_event e("quiet"); }' >quiet.cc
        echo 'void quiet(); int main() { spur::scoped_event e("loud"); spur::scoped_stage s("Loud"); quiet(); }' >loud.cc
        options="-O0 -c -include spur/spur.hpp -I $PREFIX/include"
        g++ $options -DSPUR_DISABLE quiet.cc && g++ $options loud.cc)sh");
    for (const std::string order : {"quiet.o loud.o", "loud.o quiet.o"}) {
        output_of("g++ " + order + " -Wl,--allow-shlib-undefined -L $PREFIX/lib -lspur -o app");
        must_record("spur record -f -o t ./app");
        EXPECT_EQ(output_of("spur dump t | awk '$3 ~ /^(enter|push)/ { print $4 }' | xargs"), "loud Loud\n") << order;
    }
}

} // namespace
