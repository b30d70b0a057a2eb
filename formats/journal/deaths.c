/* A small file for each. */
#include "formats/journal/deaths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/journal/clock.h"
#include "formats/journal/folder.h"
#include "formats/journal/writer.h"

/* A core dump can take minutes. */
#define PATIENCE_NS (600 * UINT64_C(1000000000))

struct death {
    uint64_t unix_ns;
    uint32_t signal;
    uint32_t checksum; /* of those two */
};

static int open_note(const char *folder, const char *host, uint64_t pid, int flags) {
    char name[48];
    char path[PATH_MAX];
    (void)snprintf(name, sizeof name, "%016" PRIx64 "-%" PRIu64, hash_text(0, host), pid);
    return join_path(path, folder, name) ? open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666) : -1;
}

void death_note(const char *trace_folder, uint64_t pid, int signal) {
    char folder[PATH_MAX];
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct death death = {clock_ns(CLOCK_REALTIME), (uint32_t)signal, 0};
    death.checksum = checksum(&death, offsetof(struct death, checksum));
    if (!join_path(folder, trace_folder, JOURNAL_FOLDER "/" DEATHS_NAME) || !file_size_is_allowed(sizeof death))
        return;
    mkdir(folder, 0777);
    int descriptor = path_is_link(folder) ? -1 : open_note(folder, host, pid, O_WRONLY | O_CREAT);
    if (descriptor >= 0) {
        write_at(descriptor, &death, sizeof death, 0);
        close(descriptor);
    }
}

uint32_t death_find(const char *deaths_folder, const char *host, uint64_t pid, uint64_t start_unix_ns,
                    uint64_t last_beat_unix_ns) {
    struct death death;
    int descriptor = open_note(deaths_folder, host, pid, O_RDONLY);
    if (descriptor < 0)
        return 0;
    bool is_its = read_exactly(descriptor, &death, sizeof death, 0) &&
                  death.checksum == checksum(&death, offsetof(struct death, checksum)) && death.signal < NSIG &&
                  death.unix_ns >= start_unix_ns && death.unix_ns <= last_beat_unix_ns + PATIENCE_NS;
    close(descriptor);
    return is_its ? death.signal : 0;
}
