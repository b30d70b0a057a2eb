/* A file is known by the path that the program gave, made absolute. The file system's servers would feel questions, so
 * links are followed only before "..". Only a descriptor that spur did not see opened is looked up in /proc. */
#include "recorder/core/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/map.h"
#include "formats/base/text.h"
#include "formats/base/vector.h"
#include "formats/model/file_names.h"
#include "recorder/core/host.h"
#include "recorder/core/session.h"
#include "recorder/core/system_paths.h"
#include "recorder/heap/heap.h"
#include "recorder/stacks/peek.h"

/* Every command holds all paths of a trace, and a simulation may write millions. So the ranks share the first number
 * out. Beyond its share, a process names only the first few files of each group. Beyond the most groups, it names none.
 */
enum { JOBS_FILES = 100000, LEAST_SHARE = 32, FIRST_OF_GROUP = 2, MOST_GROUPS = 50000 };

enum { PATH_BYTES = 2 * PATH_MAX, LEAST_PAGE_BYTES = 4096 };

static struct {
    struct map by_hash;
    struct map group_sizes, later_files; /* by the hash of a group's key */
    uint32_t count;
    VECTOR(char *) unwritten; /* all of them, until there is a journal */
} files;

/* Of paths as they were given, for a look-up without a visit. Each has the upper bits of a hash above an id plus 1. */
enum { RECENT_PATHS = 4096, ID_MASK = 0xFFFFFF };
static uint64_t *recent;

/* False for a pipe or a socket, whose link is no path. */
static bool read_descriptor_link(int descriptor, char path[PATH_BYTES]) {
    static const char gone[] = " (deleted)";
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    path[size > 0 ? size : 0] = '\0';
    if (ends_with(path, gone))
        path[size - strlen(gone)] = '\0';
    return path[0] == '/';
}

/* Gives the new end of the path. */
static char *follow_if_link(char path[PATH_BYTES], char *end) {
    char real[PATH_MAX];
    *end = '\0';
    return path_is_link(path) && realpath(path, real) ? stpcpy(path, real) : end;
}

/* Drops ".", and takes ".." back. After a link, that leads to its target's folder. */
static void append_parts(char path[PATH_BYTES], const char *parts) {
    char *end = path + (path[0] && path[1] ? strlen(path) : 0);
    for (size_t size; *parts; parts += size + (parts[size] == '/')) {
        size = strcspn(parts, "/");
        if (size == 2 && memcmp(parts, "..", 2) == 0) {
            end = follow_if_link(path, end);
            while (end > path && *--end != '/') {
            }
        } else if (size > (parts[0] == '.') && size + 2 <= (size_t)(path + PATH_BYTES - end)) {
            *end++ = '/';
            end = mempcpy(end, parts, size);
        }
    }
    if (end == path)
        *end++ = '/';
    *end = '\0';
}

static bool make_absolute(int folder, const char *given, char path[PATH_BYTES]) {
    path[0] = '\0';
    if (given[0] != '/' &&
        !(folder == AT_FDCWD ? syscall(SYS_getcwd, path, PATH_MAX) > 0 : read_descriptor_link(folder, path)))
        return false;
    append_parts(path, given);
    return true;
}

static void write_file(uint32_t id, const char *path, uint32_t communicator, uint64_t identity) {
    session_define(&(struct entry){.kind = ENTRY_RESOURCE,
                                   .resource = {RESOURCE_FILE, id, communicator, identity},
                                   .text = path,
                                   .text_bytes = strlen(path)});
}

static bool keep_for_later(const char *path) {
    char *copy = VECTOR_RESERVE(&files.unwritten, 1) ? strdup(path) : NULL;
    if (copy)
        files.unwritten.items[files.unwritten.count++] = copy;
    return copy != NULL;
}

static uint32_t add_file(struct map *ids, uint64_t hash, const char *name) {
    uint32_t id = map_get(ids, hash);
    if (id != NONE)
        return id;
    if (session.state == SESSION_WANTED && !keep_for_later(name))
        return UNKNOWN_FILE;
    write_file(files.count, name, NONE, 0);
    (void)map_put(ids, hash, files.count);
    return files.count++;
}

static bool has_used_share(void) {
    return files.count >= LEAST_SHARE &&
           files.count >= JOBS_FILES / (session.process.launcher_size + !session.process.launcher_size);
}

/* Two paths meet by a chance of 1 in 2^64. */
static uint32_t define_file(const char *path) {
    char text[PATH_BYTES + sizeof LATER_FILES_SUFFIX];
    uint64_t hash = hash_text(0, path);
    if (map_get(&files.by_hash, hash) != NONE)
        return map_get(&files.by_hash, hash);
    uint64_t group = hash_bytes(0, text, file_group_key(path, text));
    uint32_t size = map_get(&files.group_sizes, group);
    if (size == NONE && files.group_sizes.count >= MOST_GROUPS)
        return add_file(&files.by_hash, hash_text(0, OTHER_FILES_NAME), OTHER_FILES_NAME);
    size = size == NONE ? 0 : size;
    if (size >= FIRST_OF_GROUP && has_used_share()) {
        (void)snprintf(text, sizeof text, "%s" LATER_FILES_SUFFIX, path);
        return add_file(&files.later_files, group, text);
    }
    (void)map_put(&files.group_sizes, group, size + 1);
    return add_file(&files.by_hash, hash, path);
}

struct question {
    int descriptor;
    const char *given;
    uint32_t communicator;
    uint64_t identity;
    uint32_t id;
};

/* A named pipe has a path, but no position. */
static bool find_path(const struct question *question, char path[PATH_BYTES]) {
    int descriptor = question->descriptor;
    if (question->given)
        return make_absolute(descriptor, question->given, path) && !path_is_of_system(path);
    if (descriptor == AT_FDCWD)
        return memcpy(path, OTHER_FILES_NAME, sizeof OTHER_FILES_NAME);
    return read_descriptor_link(descriptor, path) && !path_is_of_system(path) &&
           (syscall(SYS_lseek, descriptor, 0, SEEK_CUR) >= 0 || errno != ESPIPE);
}

/* A child of vfork has descriptors of its own, but its parent's memory. A descriptor that is not open may soon be. */
static void find_file(void *data) {
    struct question *question = data;
    char path[PATH_BYTES];
    if (session_state() == SESSION_OFF || !session_is_this_process())
        return;
    if (!find_path(question, path)) {
        question->id = path[0] ? NOT_A_FILE : UNKNOWN_FILE;
        return;
    }
    pthread_mutex_lock(&session.lock);
    question->id = define_file(path);
    if (!recent)
        __atomic_store_n(&recent, heap_pages_wiped_by_fork(RECENT_PATHS * sizeof *recent), __ATOMIC_RELEASE);
    pthread_mutex_unlock(&session.lock);
}

/* Linux reads the eight bytes of a set of signals before it finds that it was not told what to do with them. Valgrind
 * would complain of that. */
static bool page_is_readable(uintptr_t address) {
    int saved_errno = errno;
    errno = 0;
    if (guest_is_under_valgrind())
        (void)peek(address, &(char){0}, 1);
    else
        syscall(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, 8);
    bool is_there = errno != EFAULT && address >= LEAST_PAGE_BYTES;
    errno = saved_errno;
    return is_there;
}

bool path_is_readable(const char *path) {
    for (size_t rest; page_is_readable((uintptr_t)path); path += rest) {
        rest = LEAST_PAGE_BYTES - (uintptr_t)path % LEAST_PAGE_BYTES;
        if (strnlen(path, rest) < rest)
            return true;
    }
    return false;
}

/* 0 if it cannot be had cheaply, or a link may lead elsewhere next time. The thread may have little stack. */
static uint64_t hash_of_given(int folder, const char *path) {
    char current[256] = "";
    if (!path || strstr(path + strspn(path, "./"), "/..") ||
        (path[0] != '/' && (folder != AT_FDCWD || syscall(SYS_getcwd, current, sizeof current) <= 0)))
        return 0;
    return hash_text(hash_text(0, current), path);
}

uint32_t paths_find_file(int descriptor, const char *path) {
    struct question question = {descriptor, path, .id = UNKNOWN_FILE};
    int saved_errno = errno;
    uint64_t *table = __atomic_load_n(&recent, __ATOMIC_ACQUIRE);
    uint64_t hash = table ? hash_of_given(descriptor, path) : 0;
    errno = saved_errno;
    uint64_t known = hash ? __atomic_load_n(&table[hash % RECENT_PATHS], __ATOMIC_ACQUIRE) : 0;
    if (known && (known ^ hash) <= ID_MASK)
        return (uint32_t)(known & ID_MASK) - 1;
    guest_visit(find_file, &question);
    if (hash && question.id < ID_MASK)
        __atomic_store_n(&table[hash % RECENT_PATHS], (hash & ~(uint64_t)ID_MASK) | (question.id + 1),
                         __ATOMIC_RELEASE);
    return question.id;
}

static void add_mpi_file(void *data) {
    struct question *question = data;
    char path[PATH_BYTES];
    const char *name = question->given;
    if (session.state != SESSION_RECORDING)
        return;
    question->id = files.count++;
    write_file(question->id, make_absolute(AT_FDCWD, name, path) ? path : name, question->communicator,
               question->identity);
}

uint32_t paths_add_mpi_file(const char *name, uint32_t communicator, uint64_t identity) {
    struct question question = {AT_FDCWD, name, communicator, identity, NONE};
    session_visit(add_mpi_file, &question);
    return question.id;
}

void paths_write(void) {
    for (uint32_t id = 0; id < files.unwritten.count; id++) {
        write_file(id, files.unwritten.items[id], NONE, 0);
        free(files.unwritten.items[id]);
    }
    files.unwritten.count = 0;
}

/* What it had is left where it lies, since the parent may have been changing it. */
void paths_forget(void) {
    memset(&files, 0, sizeof files);
    recent = NULL;
}
