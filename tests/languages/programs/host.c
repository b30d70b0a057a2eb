/* Knows no MPI. Loads the plugin that its argument names where no other library sees it, runs it, and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!plugin)
        return 1;
    int (*run)(int, char **) = dlsym(plugin, "main");
    int status = run(argc, argv);
    dlclose(plugin);
    /* In one write, since MPICH turns buffering off and the ranks share the output. */
    fputs(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "still loaded\n" : "unloaded\n", stdout);
    return status;
}
