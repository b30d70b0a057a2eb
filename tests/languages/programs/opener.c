/* opener FLAGS LIBRARY...: loads each library and unloads it again, but runs the last one's main, on a thread with the
 * smallest stack if FLAGS has "s". "d" is RTLD_DEEPBIND, and "l" RTLD_LAZY. With -DSTARTS_MPI it first calls MPI_Init.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

int MPI_Init(int *argc, char ***argv);

static int status;

static void *run(void *function) {
    char *words[] = {"plugin", NULL};
    status = ((int (*)(int, char **))function)(1, words);
    return NULL;
}

int main(int argc, char **argv) {
#ifdef STARTS_MPI
    MPI_Init(NULL, NULL);
#endif
    int flags = (strchr(argv[1], 'd') ? RTLD_DEEPBIND : 0) | (strchr(argv[1], 'l') ? RTLD_LAZY : RTLD_NOW);
    void *library = NULL;
    for (int i = 2; i < argc; i++) {
        if (library)
            dlclose(library);
        if (!(library = dlopen(argv[i], flags)))
            return puts(dlerror());
    }
    pthread_attr_t small;
    pthread_t thread;
    if (!strchr(argv[1], 's'))
        run(dlsym(library, "main"));
    else if (pthread_attr_init(&small) || pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) ||
             pthread_create(&thread, &small, run, dlsym(library, "main")) || pthread_join(thread, NULL))
        return 1;
    return status;
}
