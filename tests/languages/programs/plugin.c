/* Built twice, with -DNAME=alpha and -DNAME=omega, so that two functions have one offset. */
#ifndef NAME
#define NAME alpha
#endif

static int NAME(void) {
    return 1;
}

int run(void);

int run(void) {
    return NAME();
}
