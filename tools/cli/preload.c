/* LD_PRELOAD and its pitfalls. */
#include "tools/cli/preload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"

/* What is there stays in front: a sanitizer's runtime insists on that, and the user's own options win. */
static void append_to(const char *variable, const char *value) {
    const char *before = getenv(variable);
    char *both = before && *before ? must_format("%s:%s", before, value) : must_copy(value);
    must_succeed(setenv(variable, both, 1) == 0);
    free(both);
}

static char *library_folder(void) {
    char *program = realpath("/proc/self/exe", NULL);
    for (int level = 0; program && level < 2 && strrchr(program, '/'); level++)
        *strrchr(program, '/') = '\0';
    char *folder = must_format("%s/lib", program ? program : "");
    free(program);
    return folder;
}

char *library_path(const char *name) {
    char *folder = library_folder();
    char *path = must_format("%s/%s", folder, name);
    free(folder);
    return path;
}

bool library_is_installed(const char *name) {
    char *path = library_path(name);
    bool exists = path_exists(path);
    free(path);
    return exists;
}

bool preload_recorder(bool with_memory, struct error *error) {
    /* The core is named too, so that a program that is linked with another copy of it still gets this one. */
    const char *const libraries[] = {"libspur.so.0", "libspur-mpi.so.0", with_memory ? "libspur-memory.so" : NULL};
    char *folder = library_folder();
    bool good = !strpbrk(folder, ":;") ||
                FAIL(error, "the dynamic linker cannot load from %s, which has a : or ; in it. Move spur", folder);
    /* LD_PRELOAD is split at spaces, but LD_LIBRARY_PATH is not. */
    bool by_search = strchr(folder, ' ') != NULL;
    if (by_search)
        append_to("LD_LIBRARY_PATH", folder);
    for (size_t i = 0; good && i < LENGTH(libraries); i++) {
        if (!libraries[i])
            continue;
        char *path = must_format("%s/%s", folder, libraries[i]);
        good = path_exists(path) ||
               FAIL(error, "%s is missing. Install spur with tools/install, and keep its bin and lib together", path);
        append_to("LD_PRELOAD", by_search ? libraries[i] : path);
        free(path);
    }
    char *python_folder = must_format("%s/spur/python-fallback", folder);
    append_to("PYTHONPATH", python_folder);
    free(python_folder);
    free(folder);
    /* For a program whose own __asan_default_options hides that of recorder/preload/sanitizer.c. */
    append_to("ASAN_OPTIONS", "verify_asan_link_order=0");
    return good;
}

void direct_recorder(const char *folder, uint64_t run) {
    char *text = must_format("%016" PRIx64, run);
    must_succeed(setenv(OUTPUT_VARIABLE, folder, 1) == 0 && setenv(RUN_VARIABLE, text, 1) == 0);
    free(text);
}

/* A variable is a list, which mostly has one item. The user may have extended it with any separator that its reader
 * takes. */
static void remove_from(const char *variable, const char *value) {
    static const char separators[] = ": ,";
    const char *before = getenv(variable);
    char *list = must_format(":%s:", before ? before : "");
    for (char *at = list + 1; *at && (at = strstr(at, value)); at++) {
        const char *rest = at + strlen(value);
        if (!*rest || !strchr(separators, at[-1]) || !strchr(separators, *rest))
            continue;
        memmove(at - 1, rest, strlen(rest) + 1);
        list[strlen(list) - 1] = '\0';
        must_succeed((*list ? setenv(variable, list + 1, 1) : unsetenv(variable)) == 0);
        break;
    }
    free(list);
}

bool leave_site_recording(void) {
    if (!variable_text(SITE_VARIABLE))
        return false;
    char *additions = must_copy(variable_text(SITE_VARIABLE));
    for (char *rest = additions, *addition; (addition = strsep(&rest, "%"));) {
        const char *variable = strsep(&addition, "=");
        if (*variable && addition)
            remove_from(variable, addition);
    }
    free(additions);
    return unsetenv(SITE_VARIABLE) == 0;
}
