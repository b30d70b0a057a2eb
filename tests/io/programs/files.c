/* Uses files in the folder "data", in the way that its argument names. */
#include <aio.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define FUNCTION __attribute__((noinline)) static void

/* glibc has it since 2.34. Before, spur's stands in. */
#if !__GLIBC_PREREQ(2, 34)
void closefrom(int first) __attribute__((weak));
#endif

static char block[1 << 20];

static long must(long result) {
    if (result < 0) {
        perror("files");
        exit(1);
    }
    return result;
}

static int create(const char *path) {
    return (int)must(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

FUNCTION posix(void) {
    struct iovec parts[] = {{block, 100}, {block, 2000}};
    int file = create("data/plain");
    must(write(file, block, 70000)); /* posix */
    must(pwrite(file, block, 300, 70000));
    must(lseek(file, 0, SEEK_END));
    must(writev(file, parts, 2));
    must(pwritev(file, parts, 2, 72400));
    must(pwritev2(file, parts, 2, 74500, 0));
    must(fdatasync(file));
    must(lseek(file, 0, SEEK_SET));
    must(readv(file, parts, 2));
    must(preadv(file, parts, 2, 5));
    must(pread(file, block, (size_t)file * 100, 76500));
    while (must(read(file, block, (size_t)file * 10000)) > 0) {
    }
    int folder = (int)must(open("./data/../data/", O_RDONLY | O_DIRECTORY));
    int copy = (int)must(openat(folder, "copy", O_WRONLY | O_CREAT, 0644));
    must(sendfile(copy, file, &(off_t){0}, 5000));
    must(copy_file_range(file, &(off_t){0}, copy, NULL, 600, 0));
    int twin = (int)must(dup(copy));
    must(close(copy));
    must(write(twin, block, 11));
    must(dup2(file, twin));
    must(write(twin, block, 13));
    char name[] = "data/temporaryXXXXXX";
    must(write((int)must(mkstemp(name)), block, 17));
}

/* The last bytes are still in the buffer at the exit. */
FUNCTION stdio(void) {
    FILE *text = fopen("data/text", "w+");
    for (int i = 0; i < 20000; i++)
        must(fprintf(text, "%d %f\n", i, 0.5 * i)); /* stdio */
    for (int i = 0; i < 10000; i++)
        must(putc_unlocked('x', text));
    must((long)fwrite(block, 1, sizeof block, text));
    rewind(text);
    while (getc_unlocked(text) != EOF) {
    }
    must(fputs("end", text));
    text = freopen("data/reopened", "w", text);
    must(fputs("again", text));
    must(fclose(text));
    FILE *wide = fopen("data/wide", "w");
    must(fwprintf(wide, L"%5000d", 1));
    must(fclose(wide));
    must(dprintf(create("data/direct"), "%d", 12345));
    must(fputs("left in the buffer", fopen("data/unclosed", "a")));
}

FUNCTION prints(void) {
    must(printf("only this\n"));
}

/* Of each ten writes, nine have 10 bytes and one has 5,000. */
FUNCTION flood(void) {
    int files[] = {create("data/even"), create("data/odd")};
    for (int i = 0; i < 100000; i++)
        must(write(files[i % 2], block, i % 20 < 2 ? 5000 : 10));
}

static void *write_own_file(void *number) {
    char path[32];
    (void)snprintf(path, sizeof path, "data/thread%d", *(int *)number);
    for (int round = 0; round < 50; round++) {
        int file = (int)must(open(path, O_WRONLY | O_CREAT | O_APPEND, 0644));
        int ends[2];
        for (int i = 0; i < 40; i++)
            must(write(file, block, (size_t) * (int *)number + 1));
        must(close(file));
        must(pipe(ends));
        must(write(ends[1], block, 7) + close(ends[0]) + close(ends[1]));
    }
    return NULL;
}

FUNCTION threads(void) {
    static int numbers[] = {0, 1, 2, 3};
    pthread_t started[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&started[i], NULL, write_own_file, &numbers[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(started[i], NULL);
}

/* A child of vfork gives its parent's descriptor another file, which is no concern of the parent's. */
FUNCTION children(void) {
    int file = create("data/parent");
    must(write(file, block, 100));
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        close(file);    /* NOLINT(clang-analyzer-unix.Vfork) */
        open("data/redirected", O_WRONLY | O_CREAT, 0644);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    must(wait(NULL));
    if (fork() == 0) {
        must(write(file, block, 20));
        must(write(create("data/child"), block, 3000));
        _exit(0);
    }
    must(wait(NULL));
    must(write(file, block, 5));
}

/* A socket takes the number of a file that was closed in each of these ways. */
static void close_in_way(int way, int file) {
    if (way == 0)
        must(syscall(SYS_close, file));
    else if (way == 1)
        must(fclose(fdopen(file, "w")));
    else if (way == 2)
        closefrom(file);
    else
        must(closedir(fdopendir(file)));
}

FUNCTION others(void) {
    for (int way = 0; way < 4; way++) {
        int file = way < 3 ? create("data/short") : (int)must(open("data", O_RDONLY));
        int ends[2];
        if (way == 2)
            must(write(file, block, 9));
        close_in_way(way, file);
        must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        must(write(ends[0], block, 1000) + read(ends[1], block, 1000) + close(ends[0]) + close(ends[1]));
    }
    must(write((int)must(open("/dev/null", O_WRONLY)), block, 1000));
    must(read((int)must(open("/proc/self/status", O_RDONLY)), block, 1000));
    must(mkfifo("data/fifo", 0644));
    if (fork() == 0)
        execlp("sh", "sh", "-c", "sleep 0.2; exec >data/fifo; sleep 0.2; echo late", NULL);
    must(read((int)must(open("data/fifo", O_RDONLY)), block, 1000));
    must(wait(NULL));
}

/* Its start, and the time between its calls, stay small beside them even with a sanitizer and a fast disk. */
FUNCTION synced(void) {
    static char large[16 << 20];
    int file = create("data/log");
    for (double start_s = now_s(); now_s() - start_s < 4;)
        must(pwrite(file, large, sizeof large, 0) + fsync(file));
}

static sigjmp_buf timeout;

static void give_up(int signal) {
    siglongjmp(timeout, signal);
}

/* The signal nearly always comes within a write. Then it sleeps, which is no I/O. */
FUNCTION jumps(void) {
    int file = create("data/interrupted");
    (void)signal(SIGALRM, give_up);
    if (sigsetjmp(timeout, 1) == 0) {
        must(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL));
        for (;;)
            must(pwrite(file, block, sizeof block, 0));
    }
    usleep(500000);
}

static int progress_file;

static void report_progress(int signal) {
    if (write(progress_file, &signal, 1) != 1)
        _exit(1);
}

static void interrupt_often(void) {
    progress_file = create("data/progress");
    (void)signal(SIGALRM, report_progress);
    must(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
}

FUNCTION interrupted(void) {
    interrupt_often();
    for (int file = create("data/main"), i = 0; i < 300; i++)
        must(pwrite(file, block, sizeof block, 0));
    (void)signal(SIGALRM, SIG_IGN);
}

/* With -finstrument-functions, nearly all of the time is the recorder's. */
FUNCTION nothing(void) {
    __asm__ volatile("");
}

FUNCTION busy(void) {
    interrupt_often();
    for (int i = 0; i < 1000000; i++)
        nothing();
    (void)signal(SIGALRM, SIG_IGN);
}

/* daemon.py calls it too. */
void *write_for_ever(void *unused);

void *write_for_ever(void *unused) {
    for (int file = create("data/cancelled");;)
        must(pwrite(file, block, 100, 0));
    return unused;
}

/* It prints what each call gives, and errno. */
FUNCTION failures(void) {
    struct stat status;
    const char *volatile no_path = NULL;
    static char long_path[3 * 4096];
    memset(long_path, 'x', sizeof long_path - 1);
    int file = (int)must(open("data/read-only", O_RDONLY | O_CREAT, 0640));
#define SHOW(call)                                                                                                     \
    do {                                                                                                               \
        errno = EDOM;                                                                                                  \
        long result = (call);                                                                                          \
        printf("%ld %d\n", result, errno);                                                                             \
    } while (0)
    SHOW(write(file, block, 10));
    SHOW(read(file, block, 10));
    SHOW(read(-1, block, 10));
    SHOW(write(999, block, 10));
    SHOW(close(999));
    SHOW(readv(file, (struct iovec *)no_path, 1));
    SHOW(open("data/absent", O_RDONLY));
    SHOW(open("", O_RDONLY));
    SHOW(open(no_path, O_RDONLY)); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
    SHOW(open(long_path, O_RDONLY));
    long page_bytes = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *forbidden = memset(pages, 'x', page_bytes) + page_bytes;
    must(mprotect(forbidden, page_bytes, PROT_NONE));
    SHOW(access(forbidden, F_OK));
    SHOW(access(forbidden - 5, F_OK));
    forbidden[-1] = '\0';
    SHOW(access(forbidden - 5, F_OK));
    must(munmap(pages, 2 * page_bytes));
    SHOW(access(forbidden - 5, F_OK));
    SHOW(openat(999, "x", O_RDONLY));
    SHOW(open("data/read-only", O_RDONLY));
    SHOW(stat("data/read-only", &status) + (long)status.st_mode);
    SHOW(fopen("data/absent", "r") != NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, write_for_ever, NULL);
    usleep(20000);
    SHOW(pthread_cancel(thread) + pthread_join(thread, NULL));
}

/* It prints how many entries it finds. */
FUNCTION lists(void) {
    char path[64];
    int count = 0;
    for (int i = 0; i < 3000; i++) {
        (void)snprintf(path, sizeof path, "data/entry %d", i);
        must(syscall(SYS_mknodat, AT_FDCWD, path, S_IFREG | 0644, 0));
    }
    DIR *folder = opendir("data");
    while (readdir(folder)) /* lists */
        count++;
    must(closedir(folder));
    printf("%d\n", count);
}

/* Five calls ask about "data/a", and five change it. One makes each link. */
FUNCTION changes(void) {
    char text[4096];
    struct statvfs system;
    int file = (int)must(syscall(SYS_openat, AT_FDCWD, "data/a", O_RDWR | O_CREAT, 0644));
    must(statvfs("data/a", &system));
    must(realpath("data/a", text) ? 0 : -1);
    must(-readlink("data/a", text, sizeof text) - readlinkat(AT_FDCWD, "data/a", text, sizeof text));
    must(access("data/a", R_OK));
    must(chmod("data/a", 0600) + fchmod(file, 0640) + fchmodat(AT_FDCWD, "data/a", 0644, 0));
    must(utimensat(AT_FDCWD, "data/a", NULL, 0) + futimens(file, NULL));
    must(fcntl(file, F_SETFD, FD_CLOEXEC) + fcntl(file, F_DUPFD, 0));
    must(link("data/a", "data/b") + linkat(AT_FDCWD, "data/a", AT_FDCWD, "data/c", 0));
    must(symlink("a", "data/d") + symlinkat("a", AT_FDCWD, "data/e"));
}

/* Its child holds a lock for 0.3 s longer. It prints how long it waits for that. */
FUNCTION locks(void) {
    struct flock whole = {.l_type = F_WRLCK};
    int file = create("data/locked");
    int ends[2];
    must(pipe(ends));
    if (must(fork()) == 0) {
        must(syscall(SYS_fcntl, file, F_SETLK, &whole) + write(ends[1], "", 1));
        usleep(300000);
        _exit(0);
    }
    must(read(ends[0], block, 1));
    double start_s = now_s();
    must(fcntl(file, F_SETLKW, &whole));
    printf("%f\n", now_s() - start_s);
    must(wait(NULL));
}

FUNCTION waits(void) {
    int file = (int)must(open("data/synchronous", O_WRONLY | O_CREAT | O_SYNC, 0644));
    for (double start_s = now_s(); now_s() - start_s < 0.2;)
        must(pwrite(file, block, sizeof block, 0));
}

/* The paths read as if they were one file. */
FUNCTION climbs(void) {
    must(mkdir("data/far", 0755) + mkdir("data/far/away", 0755) + symlink("far/away", "data/link"));
    must(write(create("data/link/../file"), block, 100));
    must(write(create("data/far/../file"), block, 1));
    must(mkdir("data/far/away/still", 0755) + unlink("data/link") + symlink("far/away/still", "data/link"));
    must(write(create("data/link/../file"), block, 20));
}

/* 300 steps of 10 bytes in each of two fields, and then a file of a new kind. */
FUNCTION steps(void) {
    char path[64];
    for (int i = 0; i < 600; i++) {
        (void)snprintf(path, sizeof path, "data/%g.%s", 0.01 * (i >> 1), i % 2 ? "U" : "p");
        int file = create(path);
        must(write(file, block, 10) + close(file));
    }
    must(write(create("data/end"), block, 3));
}

static void fill_mapped(int file, size_t size) {
    must(ftruncate(file, (off_t)size));
    memset(mmap(NULL, size, PROT_WRITE, MAP_SHARED, file, 0), 'S', size);
}

FUNCTION maps(void) {
    fill_mapped(create("data/mapped"), 4 << 20);
}

FUNCTION shares(void) {
    char name[64];
    (void)snprintf(name, sizeof name, "/spur-test-%f", now_s());
    int memory = (int)must(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600));
    must(shm_unlink(name));
    fill_mapped(memory, 4 << 20);
    fill_mapped(create("data/small"), 4096);
}

FUNCTION requests(void) {
    struct aiocb request = {.aio_fildes = create("data/later"), .aio_buf = block, .aio_nbytes = 1000};
    must(aio_write(&request));
    must(aio_suspend((const struct aiocb *[]){&request}, 1, NULL));
    must(aio_return(&request));
}

/* It prints its id, and then waits for a lock that it holds itself. */
FUNCTION hangs(void) {
    flood();
    struct flock whole = {.l_type = F_WRLCK};
    must(fcntl(create("data/locked"), F_OFD_SETLK, &whole));
    must(dprintf(STDOUT_FILENO, "%d\n", getpid()));
    must(lockf(create("data/locked"), F_LOCK, 0));
}

/* It ends a worker that has not said that it is done. */
FUNCTION dismisses(void) {
    pid_t worker = (pid_t)must(fork());
    if (worker == 0) {
        flood();
        must(raise(SIGSTOP));
    }
    must(waitpid(worker, NULL, WUNTRACED));
    must(kill(worker, SIGKILL) + waitpid(worker, NULL, 0));
}

int main(int count, char **arguments) {
#define MODE(name)                                                                                                     \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(posix),    MODE(stdio),  MODE(prints),  MODE(flood),    MODE(threads),  MODE(children),
                 MODE(others),   MODE(synced), MODE(jumps),   MODE(failures), MODE(hangs),    MODE(interrupted),
                 MODE(busy),     MODE(lists),  MODE(changes), MODE(locks),    MODE(maps),     MODE(shares),
                 MODE(requests), MODE(waits),  MODE(climbs),  MODE(steps),    MODE(dismisses)};
    memset(block, 'S', sizeof block);
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
