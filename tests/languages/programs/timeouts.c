/* Leaves an instrumented loop by siglongjmp from an alarm, many times, and so from anywhere in the recorder too. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static sigjmp_buf landing;
static volatile long sink;

static void leaf(void) {
    sink++;
}

static void middle(void) {
    leaf();
}

static void on_alarm(int number) {
    siglongjmp(landing, number);
}

static void *other(void *unused) {
    return unused;
}

int main(void) {
    (void)signal(SIGALRM, on_alarm);
    for (volatile int round = 0; round < 2000; round++) {
        if (sigsetjmp(landing, 1) != 0)
            continue;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        for (;;)
            middle();
    }
    pthread_t thread;
    return pthread_create(&thread, NULL, other, NULL) || pthread_join(thread, NULL);
}
