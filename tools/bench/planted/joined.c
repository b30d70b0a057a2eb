/* Two POSIX threads get uneven parts of each frame. */
#include <pthread.h>
#include <stddef.h>

#include "planted.h"

KERNEL void *render(void *units) {
    WORK(*(const double *)units);
    return NULL;
}

int main(int count, char **arguments) {
    (void)arguments;
    for (int frame = 0; frame < 20; frame++) {
        double units[] = {count > 1 ? 60 : 100, count > 1 ? 60 : 20};
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            if (pthread_create(&threads[i], NULL, render, &units[i]) != 0)
                return 1;
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
}
