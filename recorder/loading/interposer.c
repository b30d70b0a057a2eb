/* Notices libraries as they are loaded, redirects their functions, and says which it could not reach. */
#include "recorder/loading/interposer.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/vector.h"
#include "recorder/core/host.h"
#include "recorder/loading/constants.h"
#include "recorder/loading/library.h"
#include "recorder/loading/originals.h"

#define MOST_LIBRARIES 16
/* The start-up code of every shared library calls this if anyone defines it: after the library's relocation, and before
 * its constructors. So dlopen and dlsym need no stand-ins. */
#define HOOK_NAME "__gmon_start__"

/* The jumps are part of spur's code, since a system may forbid making code. Only their slots change. */
__attribute__((visibility("hidden"))) entry_point jump_slots[MOST_LIBRARIES * MOST_FUNCTIONS];
__attribute__((visibility("hidden"))) extern char spur_jumps[];
#define ALL_JUMPS ".rept " AS_TEXT((MOST_LIBRARIES) * (MOST_FUNCTIONS)) "\n" NEXT_JUMP ".endr\n"
DEFINE_JUMPS(".hidden spur_jumps\n" ASSEMBLY_FUNCTION("spur_jumps", ALL_JUMPS));

/* These change only within dl_iterate_phdr, which holds a lock. */
static struct library libraries[MOST_LIBRARIES];
static struct dynamic program;
static unsigned long long loads_seen;
static struct error failure;
static entry_point next_hook;
static pid_t started_in; /* 0 until the constructor has run */
static bool has_reported_failure;

/* An index into jump_slots, or one beyond them if it is no jump. */
static size_t jump_at(const void *address) {
    return ((uintptr_t)address - (uintptr_t)spur_jumps) / JUMP_BYTES;
}

static struct library *library_of_jump(size_t jump) {
    return jump / MOST_FUNCTIONS < MOST_LIBRARIES ? &libraries[jump / MOST_FUNCTIONS] : NULL;
}

static size_t first_jump(const struct library *library) {
    return (size_t)(library - libraries) * MOST_FUNCTIONS;
}

static void *definition(const struct dynamic *object, const char *name) {
    const ElfW(Sym) *symbol = dynamic_symbol(object, name);
    return symbol ? dynamic_address(object, symbol->st_value) : NULL;
}

void *library_function(const struct library *library, const char *name) {
    void *found = definition(&library->object, name);
    size_t jump = jump_at(found);
    return library_of_jump(jump) ? (void *)library->originals[jump % MOST_FUNCTIONS] : found;
}

void *library_variable(const struct library *library, const char *name) {
    for (struct reference each = {0}; dynamic_next_reference(&library->object, &each);)
        if (!each.is_for_calls && strcmp(reference_name(&library->object, &each), name) == 0)
            return *each.word;
    void *own = definition(&library->object, name);
    void *copy = own ? definition(&program, name) : NULL;
    return copy ? copy : own;
}

bool library_refers_to(const struct library *library, const char *name) {
    for (struct reference each = {0}; dynamic_next_reference(&library->object, &each);)
        if (strcmp(reference_name(&library->object, &each), name) == 0)
            return true;
    return false;
}

void library_pass_by(const struct library *library, enum libc_function function) {
    void *own = dlsym(RTLD_DEFAULT, libc_names[function]);
    if (object_of(own) != object_of(spur_jumps))
        return;
    struct write_access access = {.object = &library->object};
    for (struct reference each = {0}; dynamic_next_reference(&library->object, &each);)
        if (strcmp(reference_name(&library->object, &each), libc_names[function]) == 0 &&
            (*each.word == own || dynamic_holds(&library->object, *each.word, 1)) &&
            write_access_move(&access, (void *)each.word, sizeof *each.word))
            __atomic_store_n(each.word, libc_original(function), __ATOMIC_RELEASE);
    write_access_end(&access);
}

static int count_loaded(const struct interposer *interposer) {
    int count = 0;
    for (int i = 0; i < MOST_LIBRARIES; i++)
        count += libraries[i].interposer == interposer;
    return count;
}

bool library_has_peer(const struct library *library) {
    return count_loaded(library->interposer) > 1;
}

bool library_is_second(const struct library *library, struct error *missed) {
    return FAIL(missed, "The calls of %s are not recorded, since it is a second %s in the process. Run the two apart",
                library->object.path, library->interposer->title);
}

/* Redirecting */

static void note_failure(const struct interposer *interposer, const char *path, const char *cause) {
    if (!failure.message[0])
        error_set(&failure, "Calls of %s are not recorded, since spur cannot redirect them in %s: %s",
                  interposer->title, *path ? path : "the program", cause);
}

static const char protected_memory[] = "the system forbids changing its tables. Record where it allows that";

static bool point_symbol(struct write_access *access, ElfW(Sym) * symbol, const void *target) {
    if (!write_access_move(access, symbol, sizeof *symbol))
        return false;
    __atomic_store_n(&symbol->st_value, (uintptr_t)target - access->object->base, __ATOMIC_RELEASE);
    return true;
}

/* The first name marks the library as redirected, so it must not be left out. */
static bool redirect_symbols(struct library *library) {
    const struct interposer *interposer = library->interposer;
    ElfW(Sym) *symbols = library->object.symbols;
    ElfW(Sym) *last = symbols;
    for (size_t i = 0; i < interposer->name_count; i++) {
        ElfW(Sym) *symbol = dynamic_symbol(&library->object, interposer->names[i]);
        bool is_function = symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
        library->originals[i] = is_function ? (entry_point)dynamic_address(&library->object, symbol->st_value) : NULL;
        jumps_set(&jump_slots[first_jump(library) + i], first_call);
        last = is_function && symbol > last ? symbol : last;
    }
    struct write_access access = {.object = &library->object};
    bool good = write_access_move(&access, symbols, (size_t)(last + 1 - symbols) * sizeof *symbols);
    for (size_t i = 0; good && i < interposer->name_count; i++)
        if (library->originals[i])
            good = point_symbol(&access, dynamic_symbol(&library->object, interposer->names[i]),
                                &spur_jumps[(first_jump(library) + i) * JUMP_BYTES]);
    write_access_end(&access);
    return good;
}

/* The filter spares looking up the names of nearly all references to a library's other functions. */
struct redirection {
    const struct library *library;
    bool may_be_original[1 << 13];
};

static bool *filter_of(struct redirection *redirection, const void *address) {
    return &redirection->may_be_original[(uintptr_t)address / 16 % LENGTH(redirection->may_be_original)];
}

/* A reference that is not bound yet, or is bound to another library, stays as it is. AddressSanitizer may count
 * another library's reference as the gap after one of its variables. */
__attribute__((no_sanitize_address)) static int redirect_references(struct dl_phdr_info *loaded, size_t size,
                                                                    void *data) {
    (void)size;
    struct redirection *redirection = data;
    const struct library *library = redirection->library;
    struct dynamic object = dynamic_of(loaded);
    struct write_access access = {.object = &object};
    uintptr_t extent = dynamic_extent(&library->object);
    for (struct reference each = {0}; dynamic_next_reference(&object, &each);) {
        void *bound = __atomic_load_n(each.word, __ATOMIC_RELAXED);
        void *jump = (uintptr_t)bound - library->object.base < extent && *filter_of(redirection, bound)
                         ? definition(&library->object, reference_name(&object, &each))
                         : NULL;
        if (!jump || !library_of_jump(jump_at(jump)) ||
            bound != (void *)library->originals[jump_at(jump) % MOST_FUNCTIONS])
            continue;
        if (write_access_move(&access, (void *)each.word, sizeof *each.word))
            __atomic_store_n(each.word, jump, __ATOMIC_RELEASE);
        else
            note_failure(library->interposer, object.path, protected_memory);
    }
    write_access_end(&access);
    return 0;
}

static void redirect(const struct interposer *interposer, const struct dynamic *object) {
    struct library *library = libraries;
    while (library < libraries + MOST_LIBRARIES && library->interposer)
        library++;
    if (library == libraries + MOST_LIBRARIES) {
        note_failure(interposer, object->path, "the process has too many libraries of that kind. Load fewer");
        return;
    }
    library->interposer = interposer;
    library->object = *object;
    library->is_called = false;
    if (redirect_symbols(library)) {
        static struct redirection redirection;
        memset(&redirection, 0, sizeof redirection);
        redirection.library = library;
        for (size_t i = 0; i < interposer->name_count; i++)
            *filter_of(&redirection, (void *)library->originals[i]) = true;
        dl_iterate_phdr(redirect_references, &redirection);
    } else {
        library->interposer = NULL;
        note_failure(interposer, object->path, protected_memory);
    }
}

/* Noticing */

struct survey {
    unsigned long long loads;
    long long old_count, place; /* objects come at the end of the list, so the first so many have been seen */
    bool redirects, has_news;
    bool is_loaded[MOST_LIBRARIES];
};

static bool is_redirected(const struct dl_phdr_info *loaded) {
    for (const struct library *library = libraries; library < libraries + MOST_LIBRARIES; library++)
        if (library->interposer && library->object.segments == loaded->dlpi_phdr)
            return true;
    return false;
}

static int count_object(struct dl_phdr_info *loaded, size_t size, void *count) {
    (void)loaded;
    (void)size;
    ++*(long long *)count;
    return 0;
}

static int survey_object(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    struct survey *survey = data;
    if ((survey->place++ < survey->old_count && !is_redirected(loaded)) || loaded->dlpi_phdr == program.segments)
        return 0;
    struct dynamic object = dynamic_of(loaded);
    for (const struct interposer *const *kind = interposers; *kind; kind++) {
        const ElfW(Sym) *symbol = dynamic_symbol(&object, (*kind)->names[0]);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        void *address = dynamic_address(&object, symbol->st_value);
        const struct library *known = library_of_jump(jump_at(address));
        if (known)
            survey->is_loaded[known - libraries] = true;
        else if (dynamic_holds(&object, address, 1) && survey->redirects)
            redirect(*kind, &object);
        else
            survey->has_news = true;
    }
    return 0;
}

/* The dynamic linker calls only the first hook, and another library may have one too. */
static int find_next_hook(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    bool *is_past_this = data;
    struct dynamic object = dynamic_of(loaded);
    next_hook = *is_past_this ? (entry_point)definition(&object, HOOK_NAME) : NULL;
    *is_past_this |= dynamic_holds(&object, spur_jumps, 1);
    return next_hook != NULL;
}

/* It runs for the first object, which is the program, so that no object comes or goes meanwhile. */
static int survey_all(struct dl_phdr_info *first, size_t size, void *data) {
    (void)size;
    struct survey *survey = data;
    if (first->dlpi_adds != survey->loads || survey->loads == loads_seen)
        return 1;
    if (!program.segments) {
        program = dynamic_of(first);
        dl_iterate_phdr(find_next_hook, &(bool){false});
    }
    survey->old_count = (long long)loads_seen - (long long)survey->loads;
    if (loads_seen > 0)
        dl_iterate_phdr(count_object, &survey->old_count);
    __atomic_store_n(&loads_seen, survey->loads, __ATOMIC_RELEASE);
    dl_iterate_phdr(survey_object, survey);
    for (int i = 0; i < MOST_LIBRARIES; i++)
        if (libraries[i].interposer && !survey->is_loaded[i])
            libraries[i].interposer = NULL;
    survey->redirects = true;
    survey->place = 0;
    if (survey->has_news)
        dl_iterate_phdr(survey_object, survey);
    return 1;
}

static int count_loads(struct dl_phdr_info *first, size_t size, void *data) {
    (void)size;
    *(unsigned long long *)data = first->dlpi_adds;
    return 1;
}

static void look_for_libraries(void) {
    int saved_errno = errno;
    struct survey survey = {0};
    dl_iterate_phdr(count_loads, &survey.loads);
    /* An object that another thread is still relocating must not be touched. dladdr1 waits for that thread's dlopen. If
     * one more has begun since, the count has changed, and the survey is left to that one. */
    Dl_info unused;
    if (survey.loads != __atomic_load_n(&loads_seen, __ATOMIC_ACQUIRE) && dladdr1(spur_jumps, &unused, NULL, 0))
        dl_iterate_phdr(survey_all, &survey);
    if (started_in && failure.message[0] && !__atomic_exchange_n(&has_reported_failure, true, __ATOMIC_RELAXED))
        report_unseen(failure.message);
    errno = saved_errno;
}

/* The start-up code that compilers link into every library calls this name, which is meant for gprof, if anyone defines
 * it. All that is being loaded is relocated by then, and the library's constructors have not run. Standing in front of
 * dlopen would come too late for those, and would change whose search path counts. */

__attribute__((no_sanitize_address)) static void start_library(void) {
#ifdef __SANITIZE_ADDRESS__
    bool is_ready = started_in; /* the sanitizer may not have started before */
#else
    bool is_ready = started_in || environ; /* libc has started */
#endif
    if (!is_ready)
        return;
    look_for_libraries();
    if (next_hook)
        next_hook();
}

EXPORTED void library_starts(void) __asm__(HOOK_NAME) __attribute__((alias("start_library")));

/* A program that is built with -pg has that name itself. Only its first call does anything, and the program makes one.
 */
static void take_over_hook(void) {
    ElfW(Sym) *symbol = dynamic_symbol(&program, HOOK_NAME);
    struct write_access access = {.object = &program};
    if (symbol)
        point_symbol(&access, symbol, (void *)start_library);
    write_access_end(&access);
}

/* Programs find a library's file by the address of one of its functions, which is now that of a jump. */
__attribute__((visibility("default"))) int dladdr(const void *address, Dl_info *info) {
    size_t jump = jump_at(address);
    const struct library *library = library_of_jump(jump);
    const void *original = library && library->interposer ? (void *)library->originals[jump % MOST_FUNCTIONS] : NULL;
    if (!original)
        return started_in ? ORIGINAL(dladdr)(address, info) : dladdr1(address, info, NULL, 0);
    if (!dladdr1(original, info, NULL, 0))
        return 0;
    info->dli_sname = library->interposer->names[jump % MOST_FUNCTIONS];
    info->dli_saddr = &spur_jumps[jump * JUMP_BYTES];
    return 1;
}

/* The first call */

struct attachment {
    struct library *library;
    bool is_wanted;
    const char *missed;
};

static void attach(void *data) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static entry_point targets[MOST_FUNCTIONS];
    static struct error errors[MOST_LIBRARIES];
    struct attachment *attachment = data;
    struct library *library = attachment->library;
    /* The stand-ins keep addresses in it. */
    (void)dlopen(library->object.path, RTLD_LAZY | RTLD_NOLOAD);
    pthread_mutex_lock(&lock);
    if (!library->is_called) {
        size_t count = library->interposer->name_count;
        struct error *missed = &errors[library - libraries];
        memcpy((void *)targets, (void *)library->originals, count * sizeof *targets);
        if (attachment->is_wanted && !library->interposer->attach(library, targets, missed))
            attachment->missed = missed->message;
        for (size_t i = 0; i < count; i++)
            jumps_set(&jump_slots[first_jump(library) + i], targets[i]);
        library->is_called = true;
    }
    pthread_mutex_unlock(&lock);
    dlerror(); /* the program's next dlerror must not report a failure of ours */
}

entry_point jumps_resolve(entry_point *slot) {
    size_t jump = (size_t)(slot - jump_slots);
    struct attachment attachment = {.library = library_of_jump(jump), .is_wanted = spur_internal_host()->is_wanted()};
    if (!spur_internal_host()->visit(attach, &attachment))
        return attachment.library->originals[jump % MOST_FUNCTIONS];
    if (attachment.missed)
        report_unseen(attachment.missed);
    return *slot;
}

/* What is out of reach */

static bool has_reported;

void report_unseen(const char *sentence) {
    __atomic_store_n(&has_reported, true, __ATOMIC_RELAXED);
    if (!spur_internal_host()->is_wanted())
        return;
    spur_internal_host()->warn_once_per_job(sentence);
    spur_internal_host()->note_unseen(sentence);
}

static bool is_in_program(const struct interposer *interposer, const struct constants *constants) {
    return (constants_hold(constants, interposer->telltales[0]) ||
            constants_hold(constants, interposer->telltales[1])) &&
           !constants_hold(constants, interposer->exemption);
}

static void look_for_archives(void) {
    struct constants constants = constants_of_program(&program);
    for (const struct interposer *const *kind = interposers; *kind; kind++) {
        if (count_loaded(*kind) > 0 || !is_in_program(*kind, &constants))
            continue;
        struct error missed;
        error_set(&missed, "The calls of %s are not recorded, since the program is linked with it statically. %s",
                  (*kind)->title, (*kind)->advice);
        report_unseen(missed.message);
    }
}

__attribute__((constructor)) static void at_start(void) {
    int saved_errno = errno;
    started_in = getpid();
    look_for_libraries();
    take_over_hook();
    if (spur_internal_host()->is_wanted())
        look_for_archives();
    errno = saved_errno;
}

static int find_unseen(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    for (const struct library *library = libraries; library < libraries + MOST_LIBRARIES; library++) {
        /* One that was unloaded since the last survey is still listed. */
        if (!library->interposer || !library->interposer->ran_unseen || loaded->dlpi_phdr != library->object.segments)
            continue;
        if (library->interposer->ran_unseen(library)) {
            *(const struct library **)data = library;
            return 1;
        }
    }
    return 0;
}

/* A library may be called from within itself, or have no start-up code that calls the hook. In a forked child, the
 * dynamic linker's lock may be held for good. */
__attribute__((destructor)) static void at_end(void) {
    static struct error missed;
    if (started_in != getpid() || has_reported || !spur_internal_host()->is_wanted())
        return;
    look_for_libraries();
    const struct library *library = NULL;
    if (!dl_iterate_phdr(find_unseen, (void *)&library))
        return;
    error_set(&missed,
              "The calls of %s in %s are not recorded, since they did not pass the dynamic linker. Link %s as a "
              "shared library of its own, without -Bsymbolic",
              library->interposer->title, library->object.path, library->interposer->title);
    report_unseen(missed.message);
}
