/* redirecting [leave]. Counts on its descriptors' numbers for a second, as a shell does, and prints how often that went
 * wrong. With the argument it ends by the bare system call. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    (void)arguments;
    int sink = open("/dev/null", O_WRONLY);
    int next = dup(sink);
    int faults = close(next);
    while (clock() < CLOCKS_PER_SEC) {
        faults += dup2(sink, next) != next || write(next, "", 1) != 1 || close(next) != 0;
        int copy = dup(sink);
        faults += copy != next || close(copy) != 0;
    }
    printf("%d\n", faults);
    return count > 1 && fflush(stdout) == 0 ? (int)syscall(SYS_exit, 0) : 0;
}
