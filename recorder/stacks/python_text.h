/* CPython's line tables and strings, from copies of their bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction at that byte of the bytecode, in Python 3.`minor`. 0 if it has none. */
uint32_t python_line_at(int minor, const uint8_t *table, size_t table_bytes, int32_t first_line, size_t byte);

/* Each character has 1, 2 or 4 bytes. `text` needs room for four bytes each, and a zero. */
void python_to_utf8(const uint8_t *characters, size_t count, size_t character_bytes, char *text);
