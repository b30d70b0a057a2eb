/* Which file a loaded program or library is, and which build of it. */
#pragma once

#include <link.h>

#include "formats/symbols/identity.h"

/* What the kernel maps into every process. */
#define KERNEL_OBJECT_NAME "[vdso]"

/* An absolute path, unless it has no file. The caller frees it. NULL if memory ran out. */
char *object_path(const struct dl_phdr_info *object);

struct identity object_identity(const struct dl_phdr_info *object, const char *path);
