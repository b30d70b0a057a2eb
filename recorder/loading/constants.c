/* Finds .rodata by the section headers in the program's file. Searching whole segments would read all of a large
 * program from the disk. */
#include "recorder/loading/constants.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"

enum { LEAST_CODE_BYTES = 512 << 10 };

static bool is_large(const struct dynamic *program) {
    for (const ElfW(Phdr) *segment = program->segments; segment < program->segments_end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_memsz >= LEAST_CODE_BYTES)
            return true;
    return false;
}

static bool find_section(int file, ElfW(Shdr) * section) {
    static const char wanted[] = ".rodata";
    ElfW(Ehdr) header;
    ElfW(Shdr) names;
    if (!read_exactly(file, &header, sizeof header, 0) ||
        !read_exactly(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names))
        return false;
    for (size_t i = 0;
         i < header.e_shnum && read_exactly(file, section, sizeof names, header.e_shoff + i * sizeof names); i++) {
        char name[sizeof wanted];
        if (section->sh_type == SHT_PROGBITS && !(section->sh_flags & (SHF_WRITE | SHF_EXECINSTR)) &&
            read_exactly(file, name, sizeof name, names.sh_offset + section->sh_name) &&
            memcmp(name, wanted, sizeof name) == 0)
            return true;
    }
    return false;
}

struct constants constants_of_program(const struct dynamic *program) {
    int file = is_large(program) ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return (struct constants){0};
    ElfW(Shdr) section;
    bool found = find_section(file, &section);
    close(file);
    /* The file may be the dynamic linker's, which was given the program as an argument. */
    if (!found || !dynamic_holds(program, dynamic_address(program, section.sh_addr), section.sh_size))
        return (struct constants){0};
    return (struct constants){dynamic_address(program, section.sh_addr), section.sh_size};
}

/* Not by memmem: AddressSanitizer stands in front of that, and objects to the gaps between the program's constants. */
__attribute__((no_sanitize_address)) bool constants_hold(const struct constants *constants, const char *text) {
    size_t length = text ? strlen(text) : 0;
    if (length == 0 || length > UINT8_MAX)
        return false;
    /* Horspool's search: the byte under the text's end says how far it can move on. */
    uint8_t steps[UINT8_MAX + 1];
    memset(steps, (int)length, sizeof steps);
    for (size_t i = 0; i + 1 < length; i++)
        steps[(uint8_t)text[i]] = (uint8_t)(length - 1 - i);
    for (size_t end = length; end <= constants->size; end += steps[(uint8_t)constants->bytes[end - 1]]) {
        size_t same = 0;
        while (same < length && constants->bytes[end - length + same] == text[same])
            same++;
        if (same == length)
            return true;
    }
    return false;
}
