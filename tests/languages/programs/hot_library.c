/* A library whose time goes into one static function. Its name is the macro NAME. */
static volatile unsigned long sink;

__attribute__((noinline)) static void NAME(void) {
    for (unsigned long i = 0; i < 5000000; i++)
        sink = sink * 3 + i;
}

void run(void) {
    NAME();
    sink++;
}
