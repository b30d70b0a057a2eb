/* Loads, runs and unloads each library that is named. It leaves its folder before it runs one. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char folder[4096];
    if (!getcwd(folder, sizeof folder))
        return 1;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        int (*run)(void) = library ? dlsym(library, "run") : NULL;
        if (!run || chdir("/") != 0 || run() != 1 || chdir(folder) != 0)
            return 1;
        printf("%p\n", (void *)run);
        dlclose(library);
    }
    return 0;
}
