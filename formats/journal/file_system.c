/* Knows network file systems by the numbers that statfs gives. Few of them are in the kernel's headers. */
#include "formats/journal/file_system.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "formats/base/vector.h"
#include "formats/journal/variables.h"

static const struct {
    uint32_t magic;
    enum file_system kind;
} networked[] = {
    {0x0BD00BD0, FILE_SYSTEM_COHERENT}, /* Lustre */
    {0x47504653, FILE_SYSTEM_COHERENT}, /* GPFS */
    {0x00C36400, FILE_SYSTEM_COHERENT}, /* CephFS */
    {0xAAD7AAEA, FILE_SYSTEM_COHERENT}, /* PanFS */
    {0x01161970, FILE_SYSTEM_COHERENT}, /* GFS2 */
    {0x7461636F, FILE_SYSTEM_COHERENT}, /* OCFS2 */
    {0x00006969, FILE_SYSTEM_CACHING},  /* NFS */
    {0x19830326, FILE_SYSTEM_CACHING},  /* BeeGFS */
    {0x65735546, FILE_SYSTEM_CACHING},  /* FUSE */
    {0x20030528, FILE_SYSTEM_CACHING},  /* OrangeFS */
    {0x18031977, FILE_SYSTEM_CACHING},  /* WekaFS */
    {0xFF534D42, FILE_SYSTEM_CACHING},  /* CIFS */
    {0xFE534D42, FILE_SYSTEM_CACHING},  /* SMB2 */
    {0x5346414F, FILE_SYSTEM_CACHING},  /* OpenAFS */
    {0x6B414653, FILE_SYSTEM_CACHING},  /* the kernel's AFS */
    {0x01021997, FILE_SYSTEM_CACHING},  /* 9P */
};

enum file_system file_system_of(int descriptor) {
    const char *choice = variable_text(RINGS_VARIABLE);
    if (choice && strcmp(choice, "mapped") == 0)
        return FILE_SYSTEM_LOCAL;
    struct statfs status;
    if (fstatfs(descriptor, &status) == 0)
        for (size_t i = 0; i < LENGTH(networked); i++)
            if ((uint32_t)status.f_type == networked[i].magic)
                return networked[i].kind;
    return choice && strcmp(choice, "memory") == 0 ? FILE_SYSTEM_CACHING : FILE_SYSTEM_LOCAL;
}
