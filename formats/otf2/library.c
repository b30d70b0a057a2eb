/* libotf2's process-wide error callback, and the settings common to all archives that spur writes. */
#include "formats/otf2/library.h"

#include <pthread.h>
#include <stdio.h>

#include "formats/journal/folder.h"

static __thread struct error first_error;

__attribute__((format(printf, 6, 0))) static OTF2_ErrorCode remember(void *unused, const char *file, uint64_t line,
                                                                     const char *function, OTF2_ErrorCode code,
                                                                     const char *format, va_list arguments) {
    (void)unused, (void)file, (void)line, (void)function;
    if (code > OTF2_SUCCESS && !first_error.message[0]) {
        char detail[512] = "";
        if (format)
            (void)vsnprintf(detail, sizeof detail, format, arguments);
        error_set(&first_error, "%s (libotf2: %s)", OTF2_Error_GetDescription(code), detail);
    }
    return code;
}

static void register_callback(void) {
    OTF2_Error_RegisterCallback(remember, NULL);
}

void otf2_begin_work(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_callback);
    first_error.message[0] = '\0';
}

void otf2_note(OTF2_ErrorCode status) {
    if (status != OTF2_SUCCESS && !first_error.message[0])
        error_set(&first_error, "%s", OTF2_Error_GetDescription(status));
}

bool otf2_went_well(struct error *error) {
    if (first_error.message[0])
        *error = first_error;
    return !first_error.message[0];
}

static OTF2_FlushType always_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                                   bool final) {
    (void)unused, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

OTF2_Archive *otf2_create_archive(const char *folder, uint64_t definition_chunk_bytes, OTF2_FileSubstrate substrate) {
    static const OTF2_FlushCallbacks flush = {.otf2_pre_flush = always_flush};
    OTF2_Archive *archive = OTF2_Archive_Open(folder, ARCHIVE_NAME, OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES,
                                              definition_chunk_bytes, substrate, OTF2_COMPRESSION_NONE);
    if (!archive) {
        otf2_note(OTF2_ERROR_PROCESSED_WITH_FAULTS);
        return NULL;
    }
    otf2_note(OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL));
    otf2_note(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    return archive;
}
