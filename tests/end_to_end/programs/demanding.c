/* demanding MODE [WAY]: what a program may rightly do, and a recorder is apt to spoil. It exits with 0 if all went
 * well. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <spur/spur.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 8, MORE_THAN_A_RING = 20000, CANNOT = 77 };

static void require(bool holds, const char *what) {
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static void work_on(int count) {
    for (int i = 0; i < count; i++) {
        SPUR_SECTION("work");
    }
}

static void run_threads(int count, const pthread_attr_t *attributes, void *(*run)(void *), void *data) {
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        require(pthread_create(&threads[i], attributes, run, data) == 0, "pthread_create");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

__attribute__((noinline)) static void use_all_of_the_api(void) {
    spur_stage_push(spur_stage_register("stage"));
    work_on(MORE_THAN_A_RING);
    spur_count(spur_counter_register("cells", ""), 1);
    spur_pause();
    spur_resume();
    spur_snapshot();
    spur_stage_pop();
}

/* It leaves 2 KiB of its stack for that, and for being sampled. */
static void *use_up_stack(void *unused) {
    enum { LEFT_BYTES = 2048 };
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    volatile char *taken = __builtin_alloca((size_t)((char *)__builtin_frame_address(0) - (char *)lowest) - LEFT_BYTES);
    taken[0] = 0;
    use_all_of_the_api();
    for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 50000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return taken[0] ? NULL : unused;
}

static int small_stack(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    run_threads(1, &small, use_up_stack, NULL);
    return 0;
}

static void *work_together(void *barrier) {
    use_all_of_the_api();
    pthread_barrier_wait(barrier);
    return NULL;
}

/* Prints what malloc has, after threads that never call it. */
static int arenas(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    work_on(1);
    run_threads(THREADS, NULL, work_together, &barrier);
    return malloc_info(0, stdout);
}

static void *work_briefly(void *unused) {
    work_on(MORE_THAN_A_RING);
    return unused;
}

static int be_child(void *unused) {
    (void)unused;
    {
        SPUR_SECTION("child");
        work_on(MORE_THAN_A_RING);
    }
    _exit(0);
}

static pid_t make_child(const char *way) {
    static char stack[1 << 16];
    if (strcmp(way, "clone") == 0)
        return clone(be_child, stack + sizeof stack, SIGCHLD, NULL);
    pid_t (*make)(void) = strcmp(way, "syscall") == 0 ? NULL : (pid_t(*)(void))dlsym(RTLD_DEFAULT, way);
    if (!make && strcmp(way, "syscall") != 0)
        exit(CANNOT);
    pid_t child = make ? make() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    return child == 0 ? be_child(NULL) : child;
}

static void collect(pid_t child, int expected_status) {
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child && status == expected_status, "the child");
}

/* Two children, inside an event of a stage. The parent records before, between and after. */
static int children(const char *way) {
    spur_stage_push(spur_stage_register("stage"));
    for (int i = 0; i < 2; i++) {
        SPUR_SECTION("parent");
        work_on(10);
        collect(make_child(way), 0);
    }
    work_on(10);
    spur_stage_pop();
    return 0;
}

/* The ways that end in another program. The first child of vfork comes before the process has recorded anything. */
static int programs(void) {
    for (volatile int i = 0; i < 2; i++) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (child == 0) {
            work_on(1); /* NOLINT(clang-analyzer-unix.Vfork): programs do that */
            execlp("true", "true", NULL);
        }
        collect(child, 0);
        SPUR_SECTION("parent");
        require(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0, "posix_spawnp");
        collect(child, 0);
        require(system("true") == 0 && pclose(popen("true", "r")) == 0, "a shell"); /* NOLINT(cert-env33-c) */
        work_on(MORE_THAN_A_RING);
    }
    return 0;
}

/* Threads before a fork, and in the child. */
static int threads_and_forks(void) {
    SPUR_SECTION("parent");
    run_threads(2, NULL, work_briefly, NULL);
    pid_t child = fork();
    if (child == 0) {
        run_threads(2, NULL, work_briefly, NULL);
        exit(0);
    }
    collect(child, 0);
    run_threads(2, NULL, work_briefly, NULL);
    return 0;
}

static void *count_carelessly(void *counter) {
    SPUR_SECTION("count");
    ++*(volatile int *)counter;
    return NULL;
}

/* The threads do not overlap, but nothing of the program's orders them. */
static int race(void) {
    static int counter;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++, usleep(100000))
        pthread_create(&threads[i], NULL, count_carelessly, &counter);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

/* One child returns from the inherited event, one execs inside its own, and one is ended there by `signal_number`. */
static int endings(int signal_number, bool is_by_parent) {
    spur_event parent = spur_event_register("parent");
    int ready[2];
    require(pipe(ready) == 0, "pipe");
    spur_event_begin(parent);
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (child == 0 && way == 0) {
            spur_event_end(parent);
            exit(0);
        }
        if (child == 0) {
            SPUR_SECTION("child");
            if (way == 1)
                execlp("true", "true", NULL);
            require(write(ready[1], "", 1) == 1, "write");
            if (!is_by_parent)
                (void)raise(signal_number);
            pause();
        }
        if (way == 2 && read(ready[0], &(char){0}, 1) == 1 && is_by_parent && usleep(200000) == 0)
            kill(child, signal_number);
        collect(child, way == 2 ? signal_number : 0);
    }
    spur_event_end(parent);
    return 0;
}

static pthread_mutex_t librarys_lock = PTHREAD_MUTEX_INITIALIZER;

static void *record_under_lock(void *ready) {
    pthread_mutex_lock(&librarys_lock);
    pthread_barrier_wait(ready);
    usleep(100000);
    { SPUR_SECTION("registered during the fork"); }
    pthread_mutex_unlock(&librarys_lock);
    return NULL;
}

static void lock_library(void) {
    pthread_mutex_lock(&librarys_lock);
    work_on(1);
}

static void unlock_library(void) {
    work_on(1);
    pthread_mutex_unlock(&librarys_lock);
}

/* It runs before any library's constructor, so these handlers run inside spur's, as those of a linked library do. */
static void register_handlers(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "handlers") == 0)
        pthread_atfork(lock_library, unlock_library, unlock_library);
}

__attribute__((section(".preinit_array"), used)) static void (*const at_first)(int, char **) = register_handlers;

/* They record, and wait for a thread that records. */
static int handlers(void) {
    pthread_t thread;
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, 2);
    require(pthread_create(&thread, NULL, record_under_lock, &ready) == 0, "pthread_create");
    pthread_barrier_wait(&ready);
    collect(make_child("fork"), 0);
    return pthread_join(thread, NULL);
}

/* Children that end well, or as their parent wants, in ways that pass exit, execve and kill by. */
static int other_endings(void) {
    for (int way = 0; way < 4; way++) {
        int ready[2];
        require(pipe(ready) == 0, "pipe");
        pid_t child = fork();
        if (child == 0) {
            SPUR_SECTION("child");
            require(setpgid(0, 0) == 0 && write(ready[1], "", 1) == 1, "setpgid");
            if (way == 0)
                syscall(SYS_exit_group, 0);
            if (way == 1)
                syscall(SYS_execveat, AT_FDCWD, "/bin/true", (char *[]){"true", NULL}, environ, 0);
            pause();
        }
        if (read(ready[0], &(char){0}, 1) == 1 && way >= 2)
            require((way == 2 ? killpg(child, SIGTERM) : kill(-child, SIGTERM)) == 0, "kill");
        collect(child, way >= 2 ? SIGTERM : 0);
    }
    return 0;
}

/* As a rootless container begins. Afterwards the recorder must still note that the process lives. */
static int namespaces(const char *way) {
    work_on(1);
    const int flags = CLONE_NEWUSER | CLONE_NEWNS;
    if ((strcmp(way, "syscall") == 0 ? syscall(SYS_unshare, flags) : unshare(flags)) != 0)
        return CANNOT;
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    require((strcmp(way, "syscall") == 0 ? syscall(SYS_setns, mounts, 0) : setns(mounts, 0)) == 0, "setns");
    work_on(1);
    if (strcmp(way, "killed") == 0 && usleep(1500000) == 0)
        (void)raise(SIGKILL);
    return 0;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    const char *way = argc > 2 ? argv[2] : "";
    return strcmp(mode, "small_stack") == 0         ? small_stack()
           : strcmp(mode, "arenas") == 0            ? arenas()
           : strcmp(mode, "children") == 0          ? children(way)
           : strcmp(mode, "threads_and_forks") == 0 ? threads_and_forks()
           : strcmp(mode, "programs") == 0          ? programs()
           : strcmp(mode, "handlers") == 0          ? handlers()
           : strcmp(mode, "other_endings") == 0     ? other_endings()
           : strcmp(mode, "race") == 0              ? race()
           : strcmp(mode, "dismisses") == 0         ? endings((int)strtol(way, NULL, 10), true)
           : strcmp(mode, "loses") == 0             ? endings((int)strtol(way, NULL, 10), false)
           : strcmp(mode, "namespaces") == 0        ? namespaces(way)
                                                    : 64;
}
