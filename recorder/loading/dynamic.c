/* Reads an object's dynamic section, as the ELF specification lays it out. */
#include "recorder/loading/dynamic.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum { FOR_CALLS = R_X86_64_JUMP_SLOT, FOR_ADDRESS = R_X86_64_GLOB_DAT, FOR_DATA = R_X86_64_64 };
#elif defined(__aarch64__)
enum { FOR_CALLS = R_AARCH64_JUMP_SLOT, FOR_ADDRESS = R_AARCH64_GLOB_DAT, FOR_DATA = R_AARCH64_ABS64 };
#else
#error "recording MPI needs x86-64 or aarch64"
#endif

const ElfW(Phdr) * dynamic_segment(const struct dynamic *object, uint32_t type) {
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static const ElfW(Phdr) * segment_around(const struct dynamic *object, const void *address, size_t size) {
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++) {
        uintptr_t offset = (uintptr_t)address - object->base - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz && size <= segment->p_memsz - offset)
            return segment;
    }
    return NULL;
}

bool dynamic_holds(const struct dynamic *object, const void *address, size_t size) {
    return segment_around(object, address, size) != NULL;
}

uintptr_t dynamic_extent(const struct dynamic *object) {
    uintptr_t end = 0;
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++)
        end = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_memsz : end;
    return end;
}

/* The dynamic linker has added the base to the section's addresses, unless the section is read-only. */
static void *table_at(const struct dynamic *object, uintptr_t value) {
    return value ? dynamic_address(object, value < object->base ? value : value - object->base) : NULL;
}

static struct relocations relocations_at(const struct dynamic *object, uintptr_t value, size_t bytes, size_t skipped) {
    const ElfW(Rela) *table = table_at(object, value);
    return table ? (struct relocations){table + skipped, table + bytes / sizeof *table} : (struct relocations){0};
}

struct dynamic dynamic_of(const struct dl_phdr_info *object) {
    struct dynamic tables = {.path = object->dlpi_name,
                             .base = object->dlpi_addr,
                             .segments = object->dlpi_phdr,
                             .segments_end = object->dlpi_phdr + object->dlpi_phnum};
    const ElfW(Phdr) *section = dynamic_segment(&tables, PT_DYNAMIC);
    if (!section)
        return tables;
    uintptr_t values[DT_JMPREL + 1] = {0};
    size_t nameless = 0; /* the first relocations only add the base */
    for (const ElfW(Dyn) *entry = dynamic_address(&tables, section->p_vaddr); entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = table_at(&tables, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = table_at(&tables, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_RELACOUNT)
            nameless = entry->d_un.d_val;
    }
    tables.symbols = table_at(&tables, values[DT_SYMTAB]);
    tables.names = table_at(&tables, values[DT_STRTAB]);
    tables.sysv_hash = table_at(&tables, values[DT_HASH]);
    tables.relocations[0] = relocations_at(&tables, values[DT_RELA], values[DT_RELASZ], nameless);
    if (values[DT_PLTREL] == DT_RELA)
        tables.relocations[1] = relocations_at(&tables, values[DT_JMPREL], values[DT_PLTRELSZ], 0);
    return tables;
}

static bool defines(const struct dynamic *object, uint32_t index, const char *name) {
    enum { OLD_VERSION = 0x8000 };
    const ElfW(Sym) *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !(object->versions && object->versions[index] & OLD_VERSION) &&
           strcmp(object->names + symbol->st_name, name) == 0;
}

/* Both give the symbol's index, or 0. */
static uint32_t find_by_gnu_hash(const struct dynamic *object, const char *name) {
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_WORDS, HEADER_WORDS = 4 };
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *header = object->gnu_hash;
    const uint32_t *buckets = header + HEADER_WORDS + header[FILTER_WORDS] * (sizeof(ElfW(Addr)) / sizeof *header);
    const uint32_t *hashes = buckets + header[BUCKET_COUNT];
    for (uint32_t index = header[BUCKET_COUNT] ? buckets[hash % header[BUCKET_COUNT]] : 0; index; index++) {
        uint32_t stored = hashes[index - header[FIRST_SYMBOL]]; /* its low bit ends the bucket */
        if ((stored | 1) == (hash | 1) && defines(object, index, name))
            return index;
        if (stored & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_sysv_hash(const struct dynamic *object, const char *name) {
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(object, index, name))
        index = buckets[bucket_count + index];
    return index;
}

ElfW(Sym) * dynamic_symbol(const struct dynamic *object, const char *name) {
    if (!object->symbols || !object->names)
        return NULL;
    uint32_t index = object->gnu_hash    ? find_by_gnu_hash(object, name)
                     : object->sysv_hash ? find_by_sysv_hash(object, name)
                                         : 0;
    return index ? &object->symbols[index] : NULL;
}

bool dynamic_next_reference(const struct dynamic *object, struct reference *reference) {
    for (; object->symbols && reference->table < 2; reference->table++, reference->next = NULL) {
        const struct relocations *table = &object->relocations[reference->table];
        for (const ElfW(Rela) *at = reference->next ? reference->next : table->begin; at < table->end; at++) {
            uint32_t type = ELF64_R_TYPE(at->r_info);
            if ((type != FOR_CALLS && type != FOR_ADDRESS && type != FOR_DATA) || at->r_addend != 0 ||
                at->r_offset % sizeof(void *) != 0)
                continue;
            reference->word = dynamic_address(object, at->r_offset);
            reference->symbol = &object->symbols[ELF64_R_SYM(at->r_info)];
            reference->is_for_calls = type == FOR_CALLS;
            reference->next = at + 1;
            return true;
        }
    }
    return false;
}

static bool protect(const struct write_access *access, int protection) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return mprotect((void *)access->begin, access->end - access->begin, protection) == 0;
}

bool write_access_move(struct write_access *access, const void *address, size_t size) {
    uintptr_t begin = (uintptr_t)address;
    if (begin >= access->begin && begin + size <= access->end)
        return true;
    const ElfW(Phdr) *segment = segment_around(access->object, address, size);
    if (!segment)
        return false;
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
    if (segment->p_flags & PF_W) {
        /* Of such a segment, the dynamic linker has protected the pages that end within PT_GNU_RELRO. */
        const ElfW(Phdr) *relocated = dynamic_segment(access->object, PT_GNU_RELRO);
        uintptr_t start = relocated ? access->object->base + relocated->p_vaddr : 0;
        if (!relocated || begin < (start & page_mask) || begin >= ((start + relocated->p_memsz) & page_mask))
            return true;
    }
    write_access_end(access);
    access->begin = begin & page_mask;
    access->end = (begin + size + ~page_mask) & page_mask;
    access->protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (protect(access, access->protection | PROT_WRITE))
        return true;
    access->begin = access->end = 0;
    return false;
}

void write_access_end(struct write_access *access) {
    if (access->begin < access->end)
        protect(access, access->protection);
    access->begin = access->end = 0;
}
