/* A name counts only if its symbol's size reaches the address: in a stripped library the nearest one is often another
 * function's. */
#include "formats/symbols/places.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/text.h"
#include "formats/symbols/object.h"
#include "formats/symbols/origins.h"
#include "formats/symbols/readable.h"

static int compare_extents(const void *left, const void *right) {
    return COMPARE(((const struct extent *)left)->begin, ((const struct extent *)right)->begin);
}

void extents_sort(struct extents *extents) {
    sort_items(extents->list.items, extents->list.count, sizeof(struct extent), compare_extents);
}

static const struct extent *extent_around(const struct extents *extents, uint64_t address) {
    size_t low = 0;
    for (size_t high = extents->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (extents->list.items[middle].begin <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < extents->list.items[low - 1].end ? &extents->list.items[low - 1] : NULL;
}

static int32_t word_at(const uint8_t *bytes, size_t index) {
    int32_t word = 0;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

/* .eh_frame_hdr has a sorted table of where functions start, and libdw knows whether one reaches that far. */
static uint64_t start_by_unwind_table(const struct symbols *symbols, uint64_t offset) {
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { COUNT_WORD = 2, FIRST_WORD = 3, ENTRY_BYTES = 8 };
    Dwarf_Addr bias = 0;
    Dwarf_CFI *cfi = dwfl_module_eh_cfi(symbols->module, &bias);
    Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, offset - bias, &frame) != 0)
        return offset;
    free(frame);
    Elf *elf = dwfl_module_getelf(symbols->module, &bias);
    GElf_Phdr part = {0};
    for (int index = 0; part.p_type != PT_GNU_EH_FRAME; index++)
        if (!gelf_getphdr(elf, index, &part))
            return offset;
    const Elf_Data *table = elf_getdata_rawchunk(elf, (int64_t)part.p_offset, part.p_filesz, ELF_T_BYTE);
    if (!table || table->d_size < FIRST_WORD * sizeof(int32_t) ||
        memcmp(table->d_buf, usual_form, sizeof usual_form) != 0 ||
        (uint32_t)word_at(table->d_buf, COUNT_WORD) > (table->d_size - FIRST_WORD * sizeof(int32_t)) / ENTRY_BYTES)
        return offset;
    uint64_t start = offset;
    for (size_t low = 0, high = (uint32_t)word_at(table->d_buf, COUNT_WORD); low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t own = part.p_vaddr + (uint64_t)(int64_t)word_at(table->d_buf, FIRST_WORD + 2 * middle);
        start = own <= offset ? own : start;
        *(own <= offset ? &low : &high) = middle + (own <= offset);
    }
    return start;
}

static int add_function(Dwarf_Die *function, void *data) {
    struct extents *extents = data;
    struct extent extent = {.owner = dwarf_dieoffset(function)};
    Dwarf_Addr base = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &extent.begin, &extent.end)) > 0;)
        if (VECTOR_RESERVE(&extents->list, 1))
            extents->list.items[extents->list.count++] = extent;
    return DWARF_CB_OK;
}

/* dwarf_getscopes would walk the whole unit for each address. */
bool symbols_find_definition(struct symbols *symbols, Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *function) {
    uint32_t index = map_get(&symbols->units_by_offset, dwarf_dieoffset(unit));
    if (index == NONE) {
        index = (uint32_t)symbols->units.count;
        if (!VECTOR_RESERVE(&symbols->units, 1) || !map_put(&symbols->units_by_offset, dwarf_dieoffset(unit), index))
            return false;
        struct extents *extents = memset(&symbols->units.items[symbols->units.count++], 0, sizeof *extents);
        dwarf_getfuncs(unit, add_function, extents, 0);
        extents_sort(extents);
    }
    const struct extent *found = extent_around(&symbols->units.items[index], address);
    return found && dwarf_offdie(dwarf_cu_getdwarf(unit->cu), found->owner, function);
}

/* Replaces the scope by its child that has the address. */
static bool descend(Dwarf_Die *scope, Dwarf_Addr address) {
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *symbol_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol ? symbol : dwarf_diename(function);
}

static bool is_call_operator(const char *symbol) {
    return starts_with(symbol, "operator()");
}

static Dwarf_Die declaration_of(Dwarf_Die function) {
    enum { MOST_LINKS = 4 };
    Dwarf_Attribute attribute;
    for (int link = 0; link < MOST_LINKS; link++)
        if (!dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &function) &&
            !dwarf_formref_die(dwarf_attr(&function, DW_AT_specification, &attribute), &function))
            break;
    return function;
}

/* NULL if it lies in no function. The caller frees it. */
static char *with_enclosing_function(Dwarf_Die *declaration, const char *name) {
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(declaration, &scopes);
    const char *outer = NULL;
    for (int i = 2; i < count && !outer; i++)
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram && symbol_of(&scopes[i]) &&
            !is_call_operator(symbol_of(&scopes[i])))
            outer = symbol_of(&scopes[i]);
    const char *type = outer ? dwarf_diename(&scopes[1]) : NULL;
    struct readable readable = {0};
    char *text = NULL;
    if (outer && readable_of(outer, &readable) &&
        asprintf(&text, "%s::%s::%s", readable.bare_name, type ? type : "{lambda}", name) < 0)
        text = NULL;
    readable_free(&readable);
    free(scopes);
    return text;
}

/* GCC gives an inlined lambda no symbol. The search for its function walks the unit, so the answer is kept. */
static const char *symbol_of_inlined(struct symbols *symbols, Dwarf_Die *inlined) {
    const char *symbol = symbol_of(inlined);
    if (!is_call_operator(symbol))
        return symbol;
    Dwarf_Die declaration = declaration_of(*inlined);
    uint32_t number = map_get(&symbols->lambdas_by_entry, (uintptr_t)declaration.addr);
    if (number == NONE) {
        char *name = with_enclosing_function(&declaration, symbol);
        number = names_add(&symbols->lambdas, 0, name ? name : symbol);
        free(name);
        if (number == NONE || !map_put(&symbols->lambdas_by_entry, (uintptr_t)declaration.addr, number))
            return symbol;
    }
    return symbols->lambdas.list.items[number].bytes;
}

/* Before version 17, clang does not name it after the function that it came from. */
static bool is_nameless(const char *symbol) {
    return symbol && *symbol == '.' && symbol_is_outlined(symbol);
}

/* Its number may be 0, which libdw takes for none though DWARF 5 allows it. */
static const char *file_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    return dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &number) == 0 &&
                   dwarf_diecu(function, &unit, NULL, NULL) && dwarf_getsrcfiles(&unit, &files, NULL) == 0
               ? dwarf_filesrc(files, number, NULL, NULL)
               : NULL;
}

struct host_search {
    const char *file;
    int line, found_line;
    const char *symbol;
};

static int consider_host(Dwarf_Die *function, void *data) {
    struct host_search *search = data;
    const char *name = dwarf_diename(function);
    int line = 0;
    if (name && *name != '.' && strcmp(name, "operator()") != 0 && dwarf_decl_line(function, &line) == 0 &&
        line <= search->line && line > search->found_line && file_of(function) &&
        strcmp(file_of(function), search->file) == 0) {
        search->found_line = line;
        search->symbol = symbol_of(function);
    }
    return DWARF_CB_OK;
}

/* Nothing links such a function to the one that it came from, which is the last to begin above its lines. */
static size_t name_outlined(Dwarf_Die *unit, struct place *places, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct place place = places[i];
        if (is_nameless(place.symbol) && i + 1 < count && is_nameless(places[i + 1].symbol))
            continue;
        if (is_nameless(place.symbol) && place.file) {
            struct host_search search = {place.file, (int)place.line, 0, place.symbol};
            dwarf_getfuncs(unit, consider_host, &search, 0);
            place = (struct place){search.symbol, places[0].start, place.file, UNKNOWN_ORIGIN, place.line, 0};
        }
        places[kept++] = place;
    }
    return kept;
}

static void set_call_site(struct place *caller, Dwarf_Die *unit, Dwarf_Die *inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
        caller->line = (uint32_t)line;
    }
}

static bool is_in_stubs(const struct symbols *symbols, uint64_t offset) {
    Dwarf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(symbols->module, &bias);
    Elf_Scn *section = dwfl_module_address_section(symbols->module, &offset, &bias);
    GElf_Shdr header;
    size_t names = 0;
    const char *name = section && gelf_getshdr(section, &header) && elf_getshdrstrndx(elf, &names) == 0
                           ? elf_strptr(elf, names, header.sh_name)
                           : NULL;
    return name && starts_with(name, ".plt");
}

size_t symbols_places_at(struct symbols *symbols, uint64_t offset, struct place places[MOST_PLACES]) {
    const struct extent *function = extent_around(&symbols->functions, offset);
    places[0] = (struct place){.symbol = function ? symbols_function_at(symbols, function->begin) : NULL,
                               .start = function ? function->begin : start_by_unwind_table(symbols, offset)};
    if (!function && is_in_stubs(symbols, offset))
        places[0] = (struct place){STUBS_NAME, .origin = ""};
    Dwarf_Die unit;
    Dwarf_Die scope;
    Dwarf_Addr address = 0;
    size_t count = 1;
    bool has_unit = symbols_find_unit(symbols, offset, &unit, &address);
    bool is_inside = has_unit && symbols_find_definition(symbols, &unit, address, &scope);
    if (function) {
        const char *origin =
            is_inside && !symbol_is_outlined(places[0].symbol) ? origin_of_definition(symbols, &scope) : NULL;
        places[0].origin = origin ? origin : symbols_origin_at(symbols, function->begin);
        places[0].distinction = symbols_distinction_at(symbols, function->begin);
    }
    if (!has_unit)
        return count;
    while (is_inside && descend(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine || !symbol_of(&scope))
            continue;
        set_call_site(&places[count - 1], &unit, &scope);
        if (count == MOST_PLACES)
            return count;
        const char *origin = origin_of_definition(symbols, &scope);
        places[count++] =
            (struct place){.symbol = symbol_of_inlined(symbols, &scope), .origin = origin ? origin : UNKNOWN_ORIGIN};
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        places[count - 1].file = dwarf_linesrc(line, NULL, NULL);
        places[count - 1].line = (uint32_t)number;
    }
    return name_outlined(&unit, places, count);
}

/* Several lines may begin at a function's first address, and the first is that of the construct. */
static void take_first_line(struct symbols *symbols, uint64_t offset, struct place *place) {
    Dwarf_Die unit;
    Dwarf_Addr address = 0;
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    if (!symbols_find_unit(symbols, offset, &unit, &address) || dwarf_getsrclines(&unit, &lines, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr own = 0;
        bool begins = false;
        bool ends_sequence = false;
        int number = 0;
        if (dwarf_lineaddr(line, &own) == 0 && own == address && dwarf_lineendsequence(line, &ends_sequence) == 0 &&
            !ends_sequence && dwarf_linebeginstatement(line, &begins) == 0 && begins &&
            dwarf_lineno(line, &number) == 0 && number > 0) {
            place->file = dwarf_linesrc(line, NULL, NULL);
            place->line = (uint32_t)number;
            return;
        }
    }
}

struct place symbols_construct_at(struct symbols *symbols, uint64_t offset) {
    struct place places[MOST_PLACES];
    size_t count = symbols_places_at(symbols, offset, places);
    bool is_function = symbols_function_at(symbols, offset) != NULL;
    struct place place = places[is_function ? 0 : count - 1];
    if (is_function)
        take_first_line(symbols, offset, &place);
    if (is_nameless(place.symbol))
        place.symbol = NULL;
    return place;
}
