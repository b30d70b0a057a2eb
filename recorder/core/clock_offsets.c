/* The roles, claimed by exclusive creates in TRACE/journal/clocks. The file JOB-DOMAIN makes a process speak for its
 * clock. Of those, the one that creates JOB answers, and writes there how to reach it; the others ask. */
#include "recorder/core/clock_offsets.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/folder.h"
#include "recorder/core/guest.h"
#include "recorder/core/session.h"
#include "recorder/core/time_service.h"

enum { CONTACT_ATTEMPTS = 100, CONTACT_PAUSE_US = 10000 };

static struct time_contact reference;
static bool was_answered;

/* Only the owner may read it, since one of these files holds the token. */
static int claim(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* A server that failed to start is published too, without addresses, so that nobody waits for it. */
static void publish(int descriptor) {
    struct time_contact contact = {.clock_domain = session.process.clock_domain};
    time_service_start(&contact);
    if (file_size_is_allowed(sizeof contact))
        write_at(descriptor, &contact, sizeof contact, 0);
    close(descriptor);
}

/* The file is opened anew each time, which is when NFS looks for changes. */
static bool read_contact(const char *path) {
    for (int attempt = 0; attempt < CONTACT_ATTEMPTS; attempt++) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        ssize_t size = descriptor < 0 ? -1 : read_at(descriptor, &reference, sizeof reference, 0);
        if (descriptor >= 0)
            close(descriptor);
        if (size == (ssize_t)sizeof reference)
            return true;
        usleep(CONTACT_PAUSE_US);
    }
    return false;
}

static bool measure(void) {
    struct entry entry = {.kind = ENTRY_CLOCK_OFFSET};
    if (!time_service_ask(&reference, &entry.clock_offset))
        return false;
    pthread_mutex_lock(&session.lock);
    session_define(&entry);
    session_save();
    pthread_mutex_unlock(&session.lock);
    return true;
}

static void take_role(void *unused) {
    (void)unused;
    char folder[PATH_MAX];
    char path[PATH_MAX];
    char name[48];
    (void)snprintf(name, sizeof name, "%016" PRIx64 "-%016" PRIx64, session.process.job, session.process.clock_domain);
    if (!join_path(folder, session.folder, CLOCKS_FOLDER) || !make_folders(folder) || !join_path(path, folder, name))
        return;
    int descriptor = claim(path);
    if (descriptor < 0)
        return;
    close(descriptor);
    (void)snprintf(name, sizeof name, "%016" PRIx64, session.process.job);
    if (!join_path(path, folder, name))
        return;
    descriptor = claim(path);
    if (descriptor >= 0)
        publish(descriptor);
    else if (errno == EEXIST)
        was_answered = read_contact(path) && measure();
}

void clock_offsets_begin(void) {
    if (session_state() == SESSION_RECORDING && session.measures_clocks)
        guest_visit(take_role, NULL);
}

static void measure_again(void *unused) {
    (void)unused;
    measure();
}

/* A host that got no answer at the start, as behind a firewall, does not wait a second time. */
void clock_offsets_end(void) {
    if (session_state() == SESSION_RECORDING && was_answered)
        guest_visit(measure_again, NULL);
}

void clock_offsets_forget(void) {
    was_answered = false;
    time_service_forget();
}
