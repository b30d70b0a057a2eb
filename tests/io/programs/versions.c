/* Calls functions that glibc has in an old and a present version. It fails, or crashes, if it gets the old ones. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition;
static int is_done;

static void finish(union sigval unused) {
    (void)unused;
    pthread_mutex_lock(&mutex);
    is_done = 1;
    pthread_cond_signal(&condition);
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(&mutex);
}

static int fail(const char *what) {
    (void)fprintf(stderr, "%s is not the present one\n", what);
    return 1;
}

int main(void) {
    char *path = realpath(".", NULL);
    if (!path)
        return fail("realpath");
    free(path);

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    if (pthread_cond_init(&condition, &monotonic) != 0)
        return fail("pthread_cond_init");

    static char byte;
    static struct aiocb request = {.aio_lio_opcode = LIO_READ, .aio_buf = &byte, .aio_nbytes = 1};
    request.aio_fildes = open("/dev/zero", O_RDONLY);
    request.aio_sigevent = (struct sigevent){.sigev_notify = SIGEV_THREAD};
    request.aio_sigevent.sigev_notify_function = finish;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += 30;
    pthread_mutex_lock(&mutex);
    lio_listio(LIO_NOWAIT, (struct aiocb *[]){&request}, 1, NULL);
    while (!is_done && pthread_cond_timedwait(&condition, &mutex, &end) != ETIMEDOUT) {
    }
    pthread_mutex_unlock(&mutex);
    return !is_done ? fail("lio_listio") : pthread_cond_destroy(&condition);
}
