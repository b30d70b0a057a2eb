/* A small file for each process, with a place for its death and one for its dismissal. */
#include "formats/journal/deaths.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/journal/clock.h"
#include "formats/journal/descriptors.h"
#include "formats/journal/folder.h"

/* A core dump can take minutes. */
#define PATIENCE_NS (600 * UINT64_C(1000000000))

enum { OWN_FOLDER = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

struct death {
    uint64_t unix_ns;
    uint32_t signal;
    uint32_t checksum; /* of those two */
};

enum note { NOTE_DEATH, NOTE_DISMISSAL };

enum { NAME_BYTES = 2 * 16 + 2 };

/* Without snprintf, which is not safe in a signal handler. */
static int open_note(int folder, const char *host, uint64_t pid, int flags) {
    const uint64_t numbers[] = {hash_text(0, host), pid};
    char name[NAME_BYTES] = "";
    char *at = name;
    for (size_t i = 0; i < 2; i++) {
        for (int shift = 60; shift >= 0; shift -= 4)
            *at++ = "0123456789abcdef"[numbers[i] >> shift & 0xF];
        *at++ = i == 0 ? '-' : '\0';
    }
    int descriptor = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (folder >= 0)
        close(folder);
    return descriptor;
}

static void write_note(const char *trace_folder, uint64_t pid, int signal, enum note note) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct death death = {clock_ns(CLOCK_REALTIME), (uint32_t)signal, 0};
    death.checksum = checksum(&death, offsetof(struct death, checksum));
    int trace = file_size_is_allowed(2 * sizeof death) ? open(trace_folder, O_PATH | O_CLOEXEC) : -1;
    if (trace < 0)
        return;
    mkdirat(trace, JOURNAL_FOLDER "/" DEATHS_NAME, 0777);
    int descriptor =
        open_note(openat(trace, JOURNAL_FOLDER "/" DEATHS_NAME, OWN_FOLDER), host, pid, O_WRONLY | O_CREAT);
    close(trace);
    if (descriptor >= 0) {
        write_at(descriptor, &death, sizeof death, note * sizeof death);
        close(descriptor);
    }
}

void death_note(const char *trace_folder, uint64_t pid, int signal) {
    write_note(trace_folder, pid, signal, NOTE_DEATH);
}

void death_note_dismissal(const char *trace_folder, uint64_t pid, int signal) {
    write_note(trace_folder, pid, signal, NOTE_DISMISSAL);
}

/* All zeroes if there is none from that span. */
static struct death read_note(int descriptor, enum note note, uint64_t first_unix_ns, uint64_t last_unix_ns) {
    struct death death;
    bool is_its = read_exactly(descriptor, &death, sizeof death, note * sizeof death) &&
                  death.checksum == checksum(&death, offsetof(struct death, checksum)) && death.signal < NSIG &&
                  death.unix_ns >= first_unix_ns && death.unix_ns <= last_unix_ns;
    return is_its ? death : (struct death){0};
}

/* One that was never collected has died of its dismissal, unless its heart went on beating. */
struct cause_of_death death_find(const char *deaths_folder, const char *host, uint64_t pid, uint64_t start_unix_ns,
                                 uint64_t last_beat_unix_ns) {
    int descriptor = open_note(open(deaths_folder, OWN_FOLDER), host, pid, O_RDONLY);
    if (descriptor < 0)
        return (struct cause_of_death){0};
    struct death death = read_note(descriptor, NOTE_DEATH, start_unix_ns, last_beat_unix_ns + PATIENCE_NS);
    struct death dismissal = read_note(descriptor, NOTE_DISMISSAL, start_unix_ns, last_beat_unix_ns + PATIENCE_NS);
    close(descriptor);
    bool is_dismissed = death.signal ? death.signal == dismissal.signal : last_beat_unix_ns <= dismissal.unix_ns;
    return (struct cause_of_death){death.signal, is_dismissed ? dismissal.unix_ns : 0};
}
