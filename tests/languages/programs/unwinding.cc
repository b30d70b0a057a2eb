// Leaves instrumented functions by exception, by longjmp and by exit. After each, `after` must be a child of the
// catcher.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>

// With -DMAY_INLINE the compiler decides.
#ifdef MAY_INLINE
#define APART
#else
#define APART __attribute__((noinline))
#endif

static volatile int sink;
static std::jmp_buf landing;
static sigjmp_buf signal_landing;

namespace solver {
template <typename Number>
APART Number twice(Number number) {
    sink = 1;
    return number + number;
}
} // namespace solver

// Its frame is larger than those that were left, so its stack pointer is below theirs.
APART static void after() {
    volatile char room[4096];
    room[0] = 1;
    sink = sink + room[0];
}

APART static void thrower() {
    if (sink >= 0)
        throw 1;
}

APART static void middle() {
    thrower();
    sink = 2;
}

APART static void catcher() {
    for (int round = 0; round < 3; round++) {
        try {
            middle();
        } catch (int) {
            sink = 3;
        }
        after();
    }
}

// The call at depth 2 catches, and returns without another call. The one above it then calls `after`.
APART static void descend(int depth) { // NOLINT(misc-no-recursion)
    if (depth == 5)
        throw 1;
    if (depth != 2) {
        descend(depth + 1);
        after();
        return;
    }
    try {
        descend(depth + 1);
    } catch (int) {
        sink = 4;
    }
}

APART static void jumper() {
    if (sink >= 0)
        std::longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}

APART static void runway() {
    jumper();
    sink = 5;
}

static void lander() {
    for (volatile int round = 0; round < 3; round = round + 1) {
        if (setjmp(landing) == 0) // NOLINT(cert-err52-cpp)
            runway();
        after();
    }
}

static void on_signal(int number) {
    after();
    if (number == SIGUSR2)
        siglongjmp(signal_landing, 1);
}

APART static void raiser(int number) {
    (void)std::raise(number);
    sink = 6;
}

static void signalled() {
    (void)std::signal(SIGUSR1, on_signal);
    (void)std::signal(SIGUSR2, on_signal);
    raiser(SIGUSR1);
    if (sigsetjmp(signal_landing, 1) == 0)
        raiser(SIGUSR2);
    after();
}

APART static void quit() {
    std::exit(0);
}

int main() {
    catcher();
    descend(1);
    lander();
    signalled();
    std::printf("%d\n", solver::twice(21));
    quit();
}
