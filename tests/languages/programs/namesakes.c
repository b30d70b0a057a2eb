/* Has names of its own that spur also uses inside. It needs no MPI. */
#include <spur/spur.h>
#include <stdio.h>

int session = 1;

int map_put(void) {
    return 20;
}

int error_set(void) {
    return 300;
}

__attribute__((constructor(101))) static void early(void) {
    SPUR_SECTION("early");
}

int main(void) {
    SPUR_SECTION("add");
    spur_flops(2);
    printf("%d\n", session + map_put() + error_set());
    return 0;
}
