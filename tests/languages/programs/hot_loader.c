/* Spends 0.6 s of CPU time in each library that is named. One is unloaded before the next takes its addresses. */
#include <dlfcn.h>
#include <time.h>

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
        if (!run)
            return 1;
        while (clock() < i * 0.6 * CLOCKS_PER_SEC)
            run();
        dlclose(library);
    }
    return 0;
}
