/* Finds the library that a preloaded one stands in front of, however the program loaded it. Each of spur's libraries
 * has a copy of this, and never finds itself. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with RTLD_NEXT. */
struct library {
    void *handle;
};

/* Stands for the object in which the address lies, and is good only for comparing. NULL if there is none. */
const void *object_of(void *address);

/* The same with all that the loader knows of it. False if there is none. */
bool object_around(uintptr_t address, struct dl_phdr_info *object);

/* Loads one of spur's libraries from the folder of this one. NULL, with dlerror, on failure. */
void *open_beside_this(const char *name);

/* False if no object in the process has that function. */
bool library_find(struct library *library, const char *function);

/* NULL if it has none of that name. */
void *library_function(const struct library *library, const char *name);
void *library_variable(const struct library *library, const char *name);

/* Keeps the object with that address from being unloaded, and gives its handle. NULL is allowed. */
void *keep_loaded(void *address);

/* The search may have ended at a plugin that is linked with the library, and the program must be able to unload that.
 * This holds on to only the object with that address. */
void library_hold_only(struct library *library, void *address);
