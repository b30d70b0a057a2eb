/* The rules for unwinding are read from the files, through libdw, and never from the program's memory, which dlclose
 * may take away at any time. */
#include "recorder/sampler/modules.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/journal/clock.h"
#include "recorder/loading/objects.h"

enum { MOST_RULES = 1 << 14 };

static VECTOR(struct module) modules;
static unsigned long long known_changes;
static bool are_inherited;

struct survey {
    uint64_t now_ns;
    bool is_first, is_same;
};

static void add_module(const struct dl_phdr_info *object, struct module module) {
    module.path = object_path(object);
    if (!module.path || !VECTOR_RESERVE(&modules, 1)) {
        free(module.path);
        return;
    }
    module.identity = object_identity(object, module.path);
    modules.items[modules.count++] = module;
}

/* A library that took another's place since the last survey has another build id. */
static int survey_object(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct survey *survey = data;
    survey->is_same = survey->is_first && object->dlpi_adds + object->dlpi_subs == known_changes;
    survey->is_first = false;
    known_changes = object->dlpi_adds + object->dlpi_subs;
    if (survey->is_same)
        return 1;
    struct module found = {.begin = UINTPTR_MAX,
                           .bias = object->dlpi_addr,
                           .first_seen_ns = survey->now_ns,
                           .seen_ns = survey->now_ns,
                           .gone_ns = UINT64_MAX};
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t begin = object->dlpi_addr + part->p_vaddr;
        found.begin = part->p_type == PT_LOAD && begin < found.begin ? begin : found.begin;
        found.end = part->p_type == PT_LOAD && begin + part->p_memsz > found.end ? begin + part->p_memsz : found.end;
    }
    for (struct module *known = modules.items; known < modules.items + modules.count; known++) {
        if (known->gone_ns == UINT64_MAX && known->begin == found.begin && known->end == found.end &&
            strcmp(object_identity(object, known->path).text, known->identity.text) == 0) {
            known->seen_ns = survey->now_ns;
            return 0;
        }
    }
    add_module(object, found);
    return 0;
}

void modules_inherit(void) {
    are_inherited = true;
}

bool modules_are_inherited(void) {
    return are_inherited;
}

void modules_refresh(void) {
    are_inherited = false;
    struct survey survey = {.now_ns = clock_ns(CLOCK_MONOTONIC), .is_first = true};
    dl_iterate_phdr(survey_object, &survey);
    for (struct module *module = modules.items; module < modules.items + modules.count; module++) {
        if (module->gone_ns == UINT64_MAX && survey.is_same)
            module->seen_ns = survey.now_ns;
        else if (module->gone_ns == UINT64_MAX && module->seen_ns != survey.now_ns)
            module->gone_ns = clock_ns(CLOCK_MONOTONIC);
    }
}

/* They are in the order in which they came. While one was going, the next may already have been in its place. */
struct module *module_at(uintptr_t address, uint64_t monotonic_ns) {
    struct module *going = NULL;
    for (struct module *module = modules.items; module < modules.items + modules.count; module++) {
        if (address < module->begin || address >= module->end || module->gone_ns <= monotonic_ns)
            continue;
        if (going)
            return module->first_seen_ns <= going->gone_ns ? NULL : going;
        if (monotonic_ns <= module->seen_ns || module->gone_ns == UINT64_MAX)
            return module;
        going = module;
    }
    return going;
}

static Elf *open_file(const struct module *module) {
    if (strcmp(module->path, KERNEL_OBJECT_NAME) == 0) {
        char *image = (char *)module->begin; /* NOLINT(performance-no-int-to-ptr): it is always there */
        const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image;
        return elf_memory(image, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    }
    int descriptor = open(module->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf)
        elf_cntl(elf, ELF_C_FDDONE);
    close(descriptor);
    return elf;
}

static void open_module(struct module *module) {
    elf_version(EV_CURRENT);
    module->was_opened = true;
    if (!(module->elf = open_file(module)))
        return;
    const void *build_id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(module->elf, &build_id);
    struct identity own = size > 0 ? identity_of_build(build_id, (size_t)size) : identity_of_file(module->path);
    if (strcmp(own.text, module->identity.text) == 0)
        module->cfi = dwarf_getcfi_elf(module->elf);
}

static void forget_rules(struct module *module) {
    for (size_t i = 0; i < module->rules.count; i++)
        free(module->rules.items[i]);
    module->rules.count = 0;
    map_free(&module->rules_by_offset);
}

Dwarf_Frame *module_rule(struct module *module, uint64_t offset) {
    uint32_t index = map_get(&module->rules_by_offset, offset);
    if (index < module->rules.count)
        return module->rules.items[index];
    if (!module->was_opened)
        open_module(module);
    if (module->rules.count == MOST_RULES)
        forget_rules(module);
    Dwarf_Frame *rule = NULL;
    if (!module->cfi || !VECTOR_RESERVE(&module->rules, 1) || dwarf_cfi_addrframe(module->cfi, offset, &rule) != 0)
        return NULL;
    (void)map_put(&module->rules_by_offset, offset, (uint32_t)module->rules.count);
    return module->rules.items[module->rules.count++] = rule;
}

void modules_forget_gone(uint64_t monotonic_ns) {
    size_t kept = 0;
    for (struct module *module = modules.items; module < modules.items + modules.count; module++) {
        if (module->gone_ns > monotonic_ns) {
            modules.items[kept++] = *module;
            continue;
        }
        forget_rules(module);
        if (module->cfi)
            dwarf_cfi_end(module->cfi);
        elf_end(module->elf);
        free(module->rules.items);
        free(module->path);
    }
    modules.count = kept;
}
