/* Tells in which loaded object an address lies, and loads spur's own libraries. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Stands for the object in which the address lies, and is good only for comparing. NULL if there is none. */
const void *object_of(void *address);

/* The same with all that the loader knows of it. False if there is none. */
bool object_around(uintptr_t address, struct dl_phdr_info *object);

/* Loads one of spur's libraries from the folder of this one. NULL, with dlerror, on failure. */
void *open_beside_this(const char *name);
