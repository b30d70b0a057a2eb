/* The debug information knows where a function is defined. A symbol table knows only which file was compiled: the
 * static symbols of each follow a symbol of the type STT_FILE. */
#include "formats/symbols/origins.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/text.h"
#include "formats/symbols/object.h"

/* Without memory a function is taken not to be static. */
static const char *keep(struct symbols *symbols, const char *origin) {
    uint32_t number = names_add(&symbols->origins, 0, origin);
    return number == NONE ? "" : symbols->origins.list.items[number].bytes;
}

/* Files that are compiled in different folders reach one header by different ways. */
static void remove_dots(char *path) {
    char *out = path;
    for (const char *at = path; *at;) {
        if (strncmp(at, "/./", 3) == 0 || strncmp(at, "//", 2) == 0) {
            at += 1 + (at[1] == '.');
        } else if (strncmp(at, "/../", 4) == 0) {
            while (out > path && *--out != '/') {
            }
            at += 3;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
}

/* dwarf_decl_file knows no file 0, which clang uses. */
const char *origin_of_definition(struct symbols *symbols, Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(function, DW_AT_external, &attribute))
        return "";
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    const char *file = dwarf_filesrc(files, number, NULL, NULL);
    if (!file)
        return NULL;
    const char *folder = *file == '/' ? NULL : dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    int line = 0;
    dwarf_decl_line(function, &line);
    char origin[MOST_ORIGIN_BYTES];
    (void)snprintf(origin, sizeof origin, "%s/%s" ORIGIN_MARK ":%d", folder ? folder : "", file, line);
    remove_dots(origin);
    return keep(symbols, origin);
}

/* As in readable_of, what follows a dot or an @ is no part of the name. */
static size_t name_length(const char *symbol) {
    return *symbol ? 1 + strcspn(symbol + 1, ".@") : 0;
}

bool symbol_is_outlined(const char *symbol) {
    return symbol && (strstr(symbol, "._omp_") || strstr(symbol, ".omp_"));
}

static int compare_names(const struct listed_function *a, const struct listed_function *b) {
    return a->length != b->length ? COMPARE(a->length, b->length) : memcmp(a->symbol, b->symbol, a->length);
}

static int compare_functions(const void *left, const void *right) {
    const struct listed_function *a = left;
    const struct listed_function *b = right;
    int order = compare_names(a, b);
    return order ? order : COMPARE(a->index, b->index);
}

static void list_by_name(struct symbols *symbols) {
    int count = dwfl_module_getsymtab(symbols->module);
    const char *file = "";
    int file_index = 0;
    for (int index = 1; index < count && VECTOR_RESERVE(&symbols->by_name, 1); index++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name = dwfl_module_getsym_info(symbols->module, index, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            file = name;
            file_index = index;
        } else if (name && !symbol_is_outlined(name) && map_get(&symbols->by_offset, address) == (uint32_t)index) {
            bool is_static =
                GELF_ST_BIND(symbol.st_info) == STB_LOCAL && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
            symbols->by_name.items[symbols->by_name.count++] = (struct listed_function){
                name, name_length(name), address, index, file_index, .file = is_static ? file : NULL};
        }
    }
    sort_items(symbols->by_name.items, symbols->by_name.count, sizeof(struct listed_function), compare_functions);
}

/* All functions of one name, and the one among them that was asked for. */
struct namesakes {
    struct listed_function *first, *end, *own;
};

/* `own` is NULL unless a local function starts there. */
static struct namesakes find_namesakes(struct symbols *symbols, uint64_t start) {
    uint32_t index = map_get(&symbols->by_offset, start);
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char *name = index == NONE
                           ? NULL
                           : dwfl_module_getsym_info(symbols->module, (int)index, &symbol, &address, NULL, NULL, NULL);
    if (!name || GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
        return (struct namesakes){0};
    if (symbols->by_name.count == 0)
        list_by_name(symbols);
    struct listed_function *all = symbols->by_name.items;
    struct listed_function wanted = {name, name_length(name), .index = (int)index};
    struct listed_function *own =
        all ? bsearch(&wanted, all, symbols->by_name.count, sizeof *all, compare_functions) : NULL;
    struct namesakes found = {own, own, own};
    while (own && found.first > all && compare_names(found.first - 1, own) == 0)
        found.first--;
    while (own && found.end < all + symbols->by_name.count && compare_names(found.end, own) == 0)
        found.end++;
    return found;
}

/* Compilers keep nested functions apart as NAME.0, and after linking with LTO static ones as NAME.lto_priv.0. Gives
 * that number, or -1. Any other ending marks a copy or a part of the function NAME. */
static long number_in(const struct listed_function *function) {
    const char *ending = function->symbol + function->length;
    ending += starts_with(ending, ".lto_priv.") ? strlen(".lto_priv") : 0;
    return ending[0] == '.' && isdigit((unsigned char)ending[1]) ? strtol(ending + 1, NULL, 10) : -1;
}

static const char *origin_by_symbols(struct symbols *symbols, struct namesakes all, const struct listed_function *own) {
    bool has_global = false;
    bool has_original = false;
    long earlier_files = 0;
    for (const struct listed_function *other = all.first; other < all.end; other++) {
        has_global |= !other->file;
        has_original |= other->file && other->file_index == own->file_index && !other->symbol[other->length];
        earlier_files += other->file && other->file_index < own->file_index && strcmp(other->file, own->file) == 0 &&
                         (other == all.first || other[-1].file_index != other->file_index);
    }
    long number = number_in(own);
    /* The linker puts hidden functions, which are not static, after a file without a name. */
    if (number < 0 && (!*own->file || (has_global && !has_original)))
        return "";
    const char *object = dwfl_module_info(symbols->module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    char origin[MOST_ORIGIN_BYTES];
    (void)snprintf(origin, sizeof origin, "/%s%s%s" ORIGIN_MARK "#%ld", basename(object), *own->file ? "/" : "",
                   own->file, 1 + (number < 0 ? earlier_files : number));
    return keep(symbols, origin);
}

static const char *origin_of(struct symbols *symbols, struct namesakes all, struct listed_function *function) {
    Dwarf_Die unit;
    Dwarf_Die definition;
    Dwarf_Addr address = 0;
    if (!function->origin && !function->file)
        function->origin = "";
    if (!function->origin && symbols_find_unit(symbols, function->start, &unit, &address) &&
        symbols_find_definition(symbols, &unit, address, &definition))
        function->origin = origin_of_definition(symbols, &definition);
    if (!function->origin)
        function->origin = origin_by_symbols(symbols, all, function);
    return function->origin;
}

const char *symbols_origin_at(struct symbols *symbols, uint64_t start) {
    if (symbol_is_outlined(symbols_function_at(symbols, start)))
        return UNKNOWN_ORIGIN;
    struct namesakes all = find_namesakes(symbols, start);
    return all.own ? origin_of(symbols, all, all.own) : "";
}

/* Of a static function's origin from another one. */
static distinction distinction_from(const char *own, const char *other) {
    const char *own_end = strrchr(own, *ORIGIN_MARK);
    const char *other_end = strrchr(other, *ORIGIN_MARK);
    distinction needed = PER_PATH_PART;
    if (!own_end || !other_end)
        return needed;
    for (; own_end > own && other_end > other && own_end[-1] == other_end[-1]; own_end--, other_end--)
        needed += own_end[-1] == '/' ? PER_PATH_PART : 0;
    return own_end == own && other_end == other ? PER_PATH_PART | NEEDS_DETAIL : needed;
}

distinction symbols_distinction_at(struct symbols *symbols, uint64_t start) {
    struct namesakes all = find_namesakes(symbols, start);
    const char *own = all.own ? origin_of(symbols, all, all.own) : "";
    distinction needed = 0;
    for (struct listed_function *other = all.first; *own && other < all.end; other++)
        if (strcmp(origin_of(symbols, all, other), own) != 0)
            needed = distinction_join(needed, distinction_from(own, other->origin));
    return needed;
}
