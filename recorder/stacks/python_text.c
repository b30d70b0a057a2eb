/* The formats are those of Objects/lnotab_notes.txt and InternalDocs/code_objects.md in CPython's source. Its own
 * readers need an object that stays alive. */
#include "recorder/stacks/python_text.h"

#include <stdbool.h>
#include <string.h>

/* Pairs of steps, in bytes and in lines. From 3.10 on, a pair's line is that of the bytes that it passes. */
static int64_t line_by_pairs(bool line_comes_first, const uint8_t *at, const uint8_t *end, int64_t line, size_t byte) {
    enum { NO_LINE = -128 };
    for (size_t reached = 0; end - at >= 2; at += 2) {
        int step = at[1] < 0x80 ? at[1] : at[1] - 0x100;
        bool has_line = !line_comes_first || step != NO_LINE;
        if ((reached += at[0]) > byte)
            return !line_comes_first ? line : has_line ? line + step : 0;
        line += has_line ? step : 0;
    }
    return line;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end) {
    uint64_t number = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        number |= (uint64_t)(*at & 0x3F) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of an entry has its top bit set. It has the form, and the number of instructions less 1. */
static int64_t line_by_entries(const uint8_t *at, const uint8_t *end, int64_t line, size_t byte) {
    enum { SAME_LINE = 10, WITHOUT_COLUMNS = 13, LONG, NO_LOCATION };
    for (size_t reached = 0; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 0xF;
        line += form == WITHOUT_COLUMNS || form == LONG      ? signed_number(at + 1, end)
                : form > SAME_LINE && form < WITHOUT_COLUMNS ? form - SAME_LINE
                                                             : 0;
        if ((reached += 2 * ((size_t)(*at & 7) + 1)) > byte)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(int minor, const uint8_t *table, size_t table_bytes, int32_t first_line, size_t byte) {
    int64_t line = minor >= 11 ? line_by_entries(table, table + table_bytes, first_line, byte)
                               : line_by_pairs(minor == 10, table, table + table_bytes, first_line, byte);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

/* The C library's converters follow the program's locale. A byte of a path that is no UTF-8 is kept as a surrogate. */
void python_to_utf8(const uint8_t *characters, size_t count, size_t character_bytes, char *text) {
    for (size_t i = 0; i < count; i++) {
        uint32_t point = 0;
        memcpy(&point, characters + i * character_bytes, character_bytes);
        int more = point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF) ? 0
                   : point < 0x800                                      ? 1
                   : point < 0x10000                                    ? 2
                                                                        : 3;
        *text++ = (char)(more == 0 ? point : 0xFF80U >> more | point >> 6 * more);
        while (more-- > 0)
            *text++ = (char)(0x80 | (point >> 6 * more & 0x3F));
    }
    *text = '\0';
}
