/* Through elfutils' libdw. */
#include "formats/symbols/symbols.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/symbols/identity.h"
#include "formats/symbols/object.h"

/* A pipe in the file's place must not hold anybody up. libdw takes over the descriptor, and the name of a debug file,
 * so both come from functions that analyzer/api/resources.c does not keep track of. */
static int open_regular(const char *path) {
    int descriptor = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
        return descriptor;
    close(descriptor);
    return -1;
}

/* Empty without a build id. */
static struct identity build_of(int descriptor) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *id = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    struct identity identity = size > 0 ? identity_of_build(id, (size_t)size) : (struct identity){""};
    elf_end(elf);
    return identity;
}

struct identity symbols_identity_of(const char *path) {
    int descriptor = open_regular(path);
    struct identity identity = descriptor < 0 ? (struct identity){""} : build_of(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return *identity.text ? identity : identity_of_file(path);
}

uint64_t symbols_detail(const struct symbols *symbols) {
    Dwarf_Addr bias = 0;
    return (uint64_t)(dwfl_module_getdwarf(symbols->module, &bias) != NULL) << 32 | symbols->functions.list.count;
}

/* libdw's own search ends at a debuginfod server, which neither a recorded process nor the end of a job may wait for.
 */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **found) {
    static const struct { const char *before, *after; } places[] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    int descriptor = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);
    const unsigned char *build_id = NULL;
    GElf_Addr unused = 0;
    int size = dwfl_module_build_id(module, &build_id, &unused);
    for (size_t i = 0; descriptor < 0 && link && path && size > 0 && i < sizeof places / sizeof *places; i++) {
        char candidate[PATH_MAX];
        (void)snprintf(candidate, sizeof candidate, "%s%.*s%s%s", places[i].before, (int)(basename(path) - path), path,
                       places[i].after, link);
        descriptor = strcmp(candidate, path) == 0 ? -1 : open_regular(candidate);
        if (descriptor >= 0 && strcmp(build_of(descriptor).text, identity_of_build(build_id, (size_t)size).text) != 0) {
            close(descriptor);
            descriptor = -1;
        } else if (descriptor >= 0) {
            *found = realpath(candidate, NULL);
        }
    }
    return descriptor;
}

static bool is_build(const struct symbols *symbols, const char *path, const char *identity) {
    const unsigned char *build_id = NULL;
    GElf_Addr unused = 0;
    int size = dwfl_module_build_id(symbols->module, &build_id, &unused);
    struct identity own = size > 0 ? identity_of_build(build_id, (size_t)size) : identity_of_file(path);
    return strcmp(own.text, identity) == 0;
}

/* Of several names for one function the first global one counts. A program that is not position-independent has an
 * undefined symbol with an address for each library function whose address it takes. */
static bool index_functions(struct symbols *symbols) {
    int count = dwfl_module_getsymtab(symbols->module);
    for (int round = 0; round < 2; round++) {
        for (int index = 1; index < count; index++) {
            GElf_Sym symbol;
            GElf_Addr address = 0;
            const char *name = dwfl_module_getsym_info(symbols->module, index, &symbol, &address, NULL, NULL, NULL);
            if (!name || !*name || !address || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
                (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL) != (round == 0) ||
                map_get(&symbols->by_offset, address) != NONE)
                continue;
            if (!map_put(&symbols->by_offset, address, index) || !VECTOR_RESERVE(&symbols->functions.list, 1))
                return false;
            if (symbol.st_size > 0 && symbol.st_shndx != SHN_UNDEF)
                symbols->functions.list.items[symbols->functions.list.count++] =
                    (struct extent){address, address + symbol.st_size, (uint64_t)index};
        }
    }
    extents_sort(&symbols->functions);
    return true;
}

static bool load(struct symbols *symbols, const char *path, const char *identity, struct error *error) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    if (!(symbols->session = dwfl_begin(&callbacks)))
        return FAIL(error, "cannot read %s: %s", path, dwfl_errmsg(-1));
    int descriptor = open_regular(path);
    if (descriptor < 0)
        return FAIL(error, "cannot read %s", path);
    symbols->module = dwfl_report_elf(symbols->session, path, path, descriptor, 0, true);
    if (!symbols->module) {
        close(descriptor);
        return FAIL(error, "cannot read %s: %s", path, dwfl_errmsg(-1));
    }
    dwfl_report_end(symbols->session, NULL, NULL);
    return (is_build(symbols, path, identity) || FAIL(error, "%s was rebuilt since the run began", path)) &&
           (index_functions(symbols) || FAIL(error, "out of memory"));
}

struct symbols *symbols_open(const char *path, const char *identity, struct error *error) {
    struct symbols *symbols = calloc(1, sizeof *symbols);
    if (symbols ? load(symbols, path, identity, error) : FAIL(error, "out of memory"))
        return symbols;
    symbols_close(symbols);
    return NULL;
}

void symbols_close(struct symbols *symbols) {
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    map_free(&symbols->by_offset);
    map_free(&symbols->units_by_offset);
    for (size_t i = 0; i < symbols->units.count; i++)
        free(symbols->units.items[i].list.items);
    free(symbols->units.items);
    free(symbols->by_name.items);
    names_free(&symbols->origins);
    names_free(&symbols->lambdas);
    map_free(&symbols->lambdas_by_entry);
    free(symbols->functions.list.items);
    free(symbols);
}

const char *symbols_function_at(const struct symbols *symbols, uint64_t offset) {
    uint32_t index = map_get(&symbols->by_offset, offset);
    GElf_Sym symbol;
    GElf_Addr address = 0;
    return index == NONE ? NULL
                         : dwfl_module_getsym_info(symbols->module, (int)index, &symbol, &address, NULL, NULL, NULL);
}

/* clang writes no table of the units' addresses, and libdw then finds none by itself. */
bool symbols_find_unit(const struct symbols *symbols, uint64_t offset, Dwarf_Die *unit, Dwarf_Addr *address) {
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = dwfl_module_getdwarf(symbols->module, &bias);
    *address = offset - bias;
    if (dwarf && dwarf_addrdie(dwarf, *address, unit))
        return true;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, *address) > 0)
            return true;
    return false;
}

const char *symbols_source_file(const struct symbols *symbols, uint64_t offset) {
    Dwarf_Die unit;
    Dwarf_Addr address = 0;
    Dwarf_Line *line = symbols_find_unit(symbols, offset, &unit, &address) ? dwarf_getsrc_die(&unit, address) : NULL;
    return line ? dwarf_linesrc(line, NULL, NULL) : NULL;
}
