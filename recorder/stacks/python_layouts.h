/* Where each version of CPython keeps what spur reads, in bytes. The numbers come from its headers, for 64 bits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_layout {
    /* Of a thread's state. Its frame may lie behind another pointer, and is then at `inner_frame` there. */
    size_t next_thread, thread_id, frame, inner_frame;
    /* Of a frame. */
    size_t caller, code, instruction, owner, thread_copy;
    /* Of code. Without the global lock, each thread has a copy of the bytecode. */
    size_t file, name, line_table, first_line, bytecode, thread_copies;
    /* Of any object, of bytes, and of a string. */
    size_t type, bytes_size, bytes_data, string_state, string_length, ascii_data;
};

enum { OLDEST_PYTHON = 9, FIRST_DESCRIBED_PYTHON = 13, NEWEST_PYTHON = 15 };

/* From 3.13 on, _PyRuntime begins with a list of such offsets, and the numbers here are places in that. In 3.11,
 * `owner` is the frame's is_entry. */
static const struct python_layout python_layouts[] = {
    {8, 176, 24, 0, /**/ 24, 32, 104, 0, 0, /**/ 104, 112, 120, 40, 0, 0, /**/ 8, 16, 32, 32, 16, 48},
    {8, 176, 24, 0, /**/ 24, 32, 96, 0, 0, /**/ 104, 112, 120, 40, 0, 0, /**/ 8, 16, 32, 32, 16, 48},
    {8, 152, 56, 8, /**/ 48, 32, 56, 68, 0, /**/ 112, 128, 136, 72, 184, 0, /**/ 8, 16, 32, 32, 16, 48},
    {8, 136, 56, 0, /**/ 8, 0, 56, 70, 0, /**/ 112, 128, 136, 68, 192, 0, /**/ 8, 16, 32, 32, 16, 40},
    {21, 24, 23, 0, /**/ 29, 30, 31, 33, 0, /**/ 35, 37, 38, 39, 43, 0, /**/ 45, 65, 66, 68, 69, 70},
    {24, 27, 26, 0, /**/ 32, 33, 34, 36, 38, /**/ 40, 42, 43, 44, 48, 49, /**/ 51, 75, 76, 78, 79, 80},
    {24, 30, 26, 0, /**/ 40, 41, 42, 44, 46, /**/ 48, 50, 51, 52, 56, 57, /**/ 59, 87, 88, 90, 91, 92},
};
