/* A table that is only ever added to keeps the answers, each with the count of unloads for which it holds. */
#include "recorder/sources/threads/sites.h"

#include <string.h>

#include "formats/base/text.h"
#include "formats/base/vector.h"
#include "recorder/loading/dynamic.h"

enum { TABLE_BITS = 14, MOST_PROBES = 32 };
enum { OWNER_SHIFT = 28, IS_KNOWN = 1 << 30, STANDS_IN_SHIFT = 31, REGION_MASK = (1 << OWNER_SHIFT) - 1 };

static struct known_site { uint64_t key, answer; } known_sites[1 << TABLE_BITS];

static struct { uintptr_t begin, size; } python_runtime;

/* The starts of their files' names, after "lib". */
static const char *const runtimes[] = {
    "spur.",   "spur-",    "gomp.",    "gomp-",    "omp.",      "omp-",  "iomp5",       "omptarget", "nvomp.",
    "craymp.", "mpi.",     "mpi_cray", "mpi_gnu",  "mpi_intel", "mpich", "open-pal",    "open-rte",  "mca_",
    "pmi.",    "pmi2.",    "pmix",     "ucp.",     "ucs.",      "uct.",  "uct_",        "fabric.",   "psm2.",
    "psm_",    "ibverbs.", "cuda.",    "cudart",   "nvidia-",   "nccl.", "hsa-runtime", "amdhip",    "ze_",
    "papi.",   "jemalloc", "tcmalloc", "mimalloc", "tbbmalloc", "hwloc."};

/* Their threads are started in case they are needed, and in most programs never are. */
static const char *const pools[] = {"openblas", "scipy_openblas", "blas."};

static enum thread_owner owner_of_file(const char *path) {
    const char *name = strstr(basename(path), ".so") ? basename(path) : "";
    name += starts_with(name, "lib") ? strlen("lib") : 0;
    return starts_with_any(name, runtimes, LENGTH(runtimes)) ? OWNED_BY_RUNTIME
           : starts_with_any(name, pools, LENGTH(pools))     ? OWNED_BY_POOL
                                                             : OWNED_BY_PROGRAM;
}

static void look_for_python(const struct dynamic *tables) {
    const ElfW(Sym) *symbol = dynamic_symbol(tables, "_PyRuntime");
    if (symbol) {
        __atomic_store_n(&python_runtime.begin, tables->base + symbol->st_value, __ATOMIC_RELAXED);
        __atomic_store_n(&python_runtime.size, symbol->st_size, __ATOMIC_RELEASE);
    }
}

bool lies_in_python_runtime(const void *data) {
    uintptr_t size = __atomic_load_n(&python_runtime.size, __ATOMIC_ACQUIRE);
    return (uintptr_t)data - __atomic_load_n(&python_runtime.begin, __ATOMIC_RELAXED) < size;
}

struct question {
    enum construct construct;
    uintptr_t code, call;
    struct site site;
    bool is_answered;
};

static void answer_by(const struct loaded_code *code, void *data) {
#define X(name, label, role) label,
    static const char *const labels[] = {CONSTRUCTS(X)};
#undef X
    struct question *question = data;
    if (!code)
        return;
    question->site.owner = owner_of_file(code->path);
    if (question->construct == NO_CONSTRUCT) {
        look_for_python(code->tables);
        question->site.stands_in = question->site.owner == OWNED_BY_PROGRAM && code->tables->path[0] &&
                                   dynamic_symbol(code->tables, "write") &&
                                   !dynamic_symbol(code->tables, "gnu_get_libc_version");
        return;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    uintptr_t call = dynamic_holds(code->tables, (void *)question->call, 1) ? question->call : question->code;
    question->site.region = thread_sources.host->tracks->construct(
        &(struct construct_site){labels[question->construct], role_of(question->construct), code->path, code->identity,
                                 question->code - code->tables->base, call - code->tables->base});
}

static void look_up(void *data) {
    struct question *question = data;
    question->is_answered = thread_sources.host->tracks->with_code_at(question->code, answer_by, question);
}

__attribute__((noinline, cold)) static struct site find_slowly(struct question question, uint64_t key, size_t at,
                                                               uint64_t unloads) {
    if (!thread_sources.host->visit(look_up, &question) || !question.is_answered)
        return (struct site){.owner = OWNED_BY_RUNTIME};
    for (int probe = 0; probe < MOST_PROBES; probe++, at++) {
        struct known_site *known = &known_sites[at % LENGTH(known_sites)];
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&known->key, &found, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            found == key) {
            __atomic_store_n(&known->answer,
                             unloads << 32 | IS_KNOWN | (uint32_t)question.site.owner << OWNER_SHIFT |
                                 (uint32_t)question.site.stands_in << STANDS_IN_SHIFT | question.site.region,
                             __ATOMIC_RELEASE);
            break;
        }
    }
    return question.site;
}

struct site site_of(enum construct construct, uintptr_t code, uintptr_t call) {
    uint64_t key = code ^ (uint64_t)(construct + 1) << 58;
    size_t first = key * 0x9E3779B97F4A7C15U >> (64 - TABLE_BITS);
    uint64_t unloads = __atomic_load_n(thread_sources.host->unloads, __ATOMIC_ACQUIRE);
    for (size_t at = first; at < first + MOST_PROBES; at++) {
        const struct known_site *known = &known_sites[at % LENGTH(known_sites)];
        uint64_t found = __atomic_load_n(&known->key, __ATOMIC_RELAXED);
        uint64_t answer = __atomic_load_n(&known->answer, __ATOMIC_ACQUIRE);
        if (found == key && (answer & IS_KNOWN) && answer >> 32 == unloads)
            return (struct site){answer & REGION_MASK, answer >> OWNER_SHIFT & 3, answer >> STANDS_IN_SHIFT & 1};
        if (found == key || !found)
            break;
    }
    return find_slowly((struct question){construct, code, .call = call}, key, first, unloads);
}

/* The first object that defines malloc has it. The C library's takes no mutex of this kind, nor does a sanitizer's. */
static int judge_allocator(struct dl_phdr_info *object, size_t size, void *may_lock) {
    (void)size;
    struct dynamic tables = dynamic_of(object);
    if (!dynamic_symbol(&tables, "malloc"))
        return 0;
    *(bool *)may_lock = !dynamic_symbol(&tables, "gnu_get_libc_version") &&
                        !dynamic_symbol(&tables, "__sanitizer_set_report_path") &&
                        owner_of_file(object->dlpi_name) != OWNED_BY_RUNTIME;
    return !strstr(object->dlpi_name, "libspur");
}

static bool is_allocator_locking, is_allocator_known;

/* Another library's constructor may need it before this one's runs. */
__attribute__((constructor)) static void find_allocator(void) {
    tracks_start();
    if (!is_allocator_known && (thread_sources.has_pthreads || thread_sources.has_io))
        dl_iterate_phdr(judge_allocator, &is_allocator_locking);
    is_allocator_known = true;
}

bool allocator_may_lock(void) {
    if (!is_allocator_known)
        find_allocator();
    return is_allocator_locking;
}
