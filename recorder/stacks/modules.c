/* The rules for unwinding are read from the program's memory, which dlclose may take away at any time. It does that
 * under the lock that dl_iterate_phdr holds too. */
#include "recorder/stacks/modules.h"

#include <stdlib.h>
#include <string.h>

#include "formats/journal/clock.h"
#include "recorder/loading/objects.h"
#include "recorder/stacks/python.h"

/* No sample waits for longer than the second. */
enum { MOST_RULES = 1 << 16, KEPT_WHEN_GONE_NS = 2000000000 };

static VECTOR(struct module) modules;
static unsigned long long known_loads, known_unloads;
static uint64_t unchanged_ns; /* until then, those that are not gone were still there */
static uint64_t swept_ns;
static size_t rule_count, gone_count, last_found;
static bool are_inherited;

static void add_module(const struct dl_phdr_info *object, struct module module) {
    module.path = object_path(object);
    if (!module.path || !VECTOR_RESERVE(&modules, 1)) {
        free(module.path);
        return;
    }
    module.identity = object_identity(object, module.path);
    module.loaded = dynamic_of(object);
    modules.items[modules.count++] = module;
    python_consider(&module.loaded);
}

struct survey {
    uint64_t now_ns;
    bool may_be_replaced; /* libraries have both gone and come */
    size_t next;          /* they come in much the same order each time */
};

/* A library that took another's place since the last survey has another build id. */
static int survey_object(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct survey *survey = data;
    uint64_t now_ns = survey->now_ns;
    struct module found = {.begin = UINTPTR_MAX, .first_seen_ns = now_ns, .seen_ns = now_ns, .gone_ns = UINT64_MAX};
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t begin = object->dlpi_addr + part->p_vaddr;
        bool is_code = part->p_type == PT_LOAD && part->p_flags & PF_X;
        found.begin = is_code && begin < found.begin ? begin : found.begin;
        found.end = is_code && begin + part->p_memsz > found.end ? begin + part->p_memsz : found.end;
    }
    for (size_t i = 0; i < modules.count; i++) {
        struct module *known = &modules.items[survey->next++ % modules.count];
        if (known->gone_ns == UINT64_MAX && known->begin == found.begin && known->end == found.end &&
            (!survey->may_be_replaced ||
             strcmp(object_identity(object, known->path).text, known->identity.text) == 0)) {
            known->seen_ns = now_ns;
            known->loaded = survey->may_be_replaced ? dynamic_of(object) : known->loaded;
            return 0;
        }
    }
    add_module(object, found);
    return 0;
}

static void forget_rules(struct module *module) {
    for (size_t i = 0; i < module->rules.count; i++)
        free(module->rules.items[i]);
    rule_count -= module->rules.count;
    module->rules.count = 0;
    map_free(&module->rules_by_address);
}

static void refresh(unsigned long long loads, unsigned long long unloads) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool is_same = loads == known_loads && unloads == known_unloads;
    struct survey survey = {now_ns, loads != known_loads && unloads != known_unloads, 0};
    known_loads = loads;
    known_unloads = unloads;
    if (is_same && (gone_count == 0 || now_ns - swept_ns < KEPT_WHEN_GONE_NS) && rule_count <= MOST_RULES) {
        unchanged_ns = now_ns;
        return;
    }
    for (struct module *module = modules.items; module < modules.items + modules.count; module++)
        if (module->gone_ns == UINT64_MAX && module->seen_ns < unchanged_ns)
            module->seen_ns = unchanged_ns;
    if (!is_same)
        dl_iterate_phdr(survey_object, &survey);
    swept_ns = now_ns;
    size_t kept = gone_count = 0;
    for (struct module *module = modules.items; module < modules.items + modules.count; module++) {
        if (module->gone_ns == UINT64_MAX && is_same) {
            module->seen_ns = now_ns;
        } else if (module->gone_ns == UINT64_MAX && module->seen_ns != now_ns) {
            module->gone_ns = clock_ns(CLOCK_MONOTONIC);
            python_forget(&module->loaded);
        }
        bool is_old = module->gone_ns < now_ns && now_ns - module->gone_ns > KEPT_WHEN_GONE_NS;
        gone_count += !is_old && module->gone_ns != UINT64_MAX;
        if (is_old || rule_count > MOST_RULES)
            forget_rules(module);
        if (is_old) {
            free(module->rules.items);
            free(module->path);
        } else if (kept++ != (size_t)(module - modules.items)) {
            modules.items[kept - 1] = *module;
        }
    }
    modules.count = kept;
}

struct hold {
    void (*task)(void *data);
    void *data;
};

static int run_held(struct dl_phdr_info *first, size_t size, void *data) {
    (void)size;
    const struct hold *hold = data;
    refresh(first ? first->dlpi_adds : known_loads, first ? first->dlpi_subs : known_unloads);
    if (hold->task)
        hold->task(hold->data);
    return 1;
}

void modules_hold(void (*task)(void *data), void *data) {
    if (__atomic_load_n(&are_inherited, __ATOMIC_RELAXED))
        run_held(NULL, 0, &(struct hold){task, data});
    else
        dl_iterate_phdr(run_held, &(struct hold){task, data});
}

void modules_inherit(void) {
    are_inherited = true;
    for (size_t i = 0; i < modules.count; i++)
        modules.items[i].object = 0;
}

bool modules_end_inheritance(void) {
    return __atomic_exchange_n(&are_inherited, false, __ATOMIC_RELAXED);
}

void modules_abandon(void) {
    memset(&modules, 0, sizeof modules);
    known_loads = known_unloads = rule_count = gone_count = 0;
}

/* They are in the order in which they came. While one was going, the next may already have been in its place. */
struct module *module_at(uintptr_t address, uint64_t monotonic_ns) {
    struct module *last = last_found < modules.count ? &modules.items[last_found] : NULL;
    if (last && gone_count == 0 && address >= last->begin && address < last->end)
        return last;
    struct module *going = NULL;
    for (struct module *module = modules.items; module < modules.items + modules.count; module++) {
        if (address < module->begin || address >= module->end || module->gone_ns <= monotonic_ns)
            continue;
        if (going)
            return module->first_seen_ns <= going->gone_ns ? NULL : going;
        last_found = (size_t)(module - modules.items);
        if (monotonic_ns <= module->seen_ns || module->gone_ns == UINT64_MAX)
            return module;
        going = module;
    }
    return going;
}

struct rule *module_rule(struct module *module, uintptr_t address) {
    uint32_t index = map_get(&module->rules_by_address, address);
    if (index < module->rules.count)
        return module->rules.items[index];
    if (module->gone_ns != UINT64_MAX || !VECTOR_RESERVE(&module->rules, 1) ||
        !map_put(&module->rules_by_address, address, (uint32_t)module->rules.count))
        return NULL;
    rule_count++;
    return module->rules.items[module->rules.count++] = rule_at(&module->loaded, address);
}
