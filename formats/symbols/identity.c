/* Identities as text. */
#include "formats/symbols/identity.h"

#include <stdio.h>
#include <sys/stat.h>

struct identity identity_of_build(const uint8_t *build_id, size_t size) {
    static const char digits[] = "0123456789abcdef";
    struct identity identity = {""};
    for (size_t i = 0; i < size && 2 * i + 2 < sizeof identity.text; i++) {
        identity.text[2 * i] = digits[build_id[i] >> 4];
        identity.text[2 * i + 1] = digits[build_id[i] & 0xF];
    }
    return identity;
}

struct identity identity_of_file(const char *path) {
    struct identity identity = {""};
    struct stat status;
    if (stat(path, &status) == 0)
        (void)snprintf(identity.text, sizeof identity.text, "%lld bytes at %lld.%09ld", (long long)status.st_size,
                       (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return identity;
}
