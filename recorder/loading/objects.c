/* From the object's notes in memory, and from /proc/self/maps. */
#include "recorder/loading/objects.h"

#include <string.h>
#include <sys/auxv.h>

#include "recorder/loading/mappings.h"

static size_t padded(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

struct identity object_identity(const struct dl_phdr_info *object, const char *path) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        const uint8_t *notes =
            (const uint8_t *)(object->dlpi_addr + part->p_vaddr); /* NOLINT(performance-no-int-to-ptr) */
        size_t alignment = part->p_align == 8 ? 8 : 4;
        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= part->p_memsz;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
            size_t content = padded(at + sizeof *note + note->n_namesz, alignment);
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
                content + note->n_descsz <= part->p_memsz && memcmp(note + 1, "GNU", sizeof "GNU") == 0)
                return identity_of_build(notes + content, note->n_descsz);
            at = padded(content + note->n_descsz, alignment);
        }
    }
    return identity_of_file(path);
}

/* The program has no name in the loader, and a library's may be relative to a folder that the program has left. */
char *object_path(const struct dl_phdr_info *object) {
    const ElfW(Phdr) *part = object->dlpi_phdr;
    while (part + 1 < object->dlpi_phdr + object->dlpi_phnum && part->p_type != PT_LOAD)
        part++;
    if (object->dlpi_addr + part->p_vaddr == getauxval(AT_SYSINFO_EHDR))
        return strdup(KERNEL_OBJECT_NAME);
    struct mapping mapping;
    if (object->dlpi_name[0] != '/' && mapping_around(object->dlpi_addr + part->p_vaddr, &mapping) && mapping.path[0])
        return strdup(mapping.path);
    return strdup(*object->dlpi_name ? object->dlpi_name : "program");
}
