/* From the object's notes in memory, and from /proc. */
#include "recorder/loading/objects.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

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

/* The program has no name in the loader, and a library's may be relative to a folder that the program has left. The
 * kernel has a link for each mapping, which takes no descriptor to read. */
char *object_path(const struct dl_phdr_info *object) {
    static const char deleted[] = " (deleted)";
    const ElfW(Phdr) *part = object->dlpi_phdr;
    while (part + 1 < object->dlpi_phdr + object->dlpi_phnum && part->p_type != PT_LOAD)
        part++;
    uintptr_t begin = object->dlpi_addr + part->p_vaddr;
    if (begin == getauxval(AT_SYSINFO_EHDR))
        return strdup(KERNEL_OBJECT_NAME);
    if (object->dlpi_name[0] == '/')
        return strdup(object->dlpi_name);
    size_t page_bytes = getauxval(AT_PAGESZ);
    char link[64];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/map_files/%zx-%zx", begin / page_bytes * page_bytes,
                   padded(begin + part->p_filesz, page_bytes));
    ssize_t size = readlink(link, path, sizeof path - 1);
    if (size <= 0 && !*object->dlpi_name)
        size = readlink("/proc/self/exe", path, sizeof path - 1);
    if (size <= 0)
        return strdup(*object->dlpi_name ? object->dlpi_name : "program");
    bool is_deleted = (size_t)size > strlen(deleted) && strcmp(path + size - strlen(deleted), deleted) == 0;
    return strndup(path, (size_t)size - (is_deleted ? strlen(deleted) : 0));
}
