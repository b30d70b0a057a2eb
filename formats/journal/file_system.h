/* How the file system under a journal wants to be written. */
#pragma once

enum file_system {
    FILE_SYSTEM_LOCAL,    /* rings are mapped from it */
    FILE_SYSTEM_COHERENT, /* a store into a mapping may wait for the network, but all nodes see a write at once */
    FILE_SYSTEM_CACHING,  /* the same, but a write stays on its node until the file is synchronised */
};

/* SPUR_RINGS=memory and SPUR_RINGS=mapped decide in its place. */
enum file_system file_system_of(int descriptor);
