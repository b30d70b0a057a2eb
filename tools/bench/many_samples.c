/* many_samples FOLDER COUNT
 *
 * Writes an archive with libotf2, as another tool would: two ranks, with COUNT samples of a millisecond in all, among
 * the threads' own records. Of every ten, six lie in main -> a, three in main -> b, and one in main -> b -> a. */
#include <otf2/otf2.h>
#include <stdlib.h>

enum { RANKS = 2, MAIN = 0, A, B, FUNCTIONS, EMPTY = FUNCTIONS, TIMER };

static OTF2_FlushType flush(void *unused, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool is_last) {
    (void)unused, (void)type, (void)location, (void)caller, (void)is_last;
    return OTF2_FLUSH;
}

static void define(OTF2_GlobalDefWriter *out, uint64_t each) {
    static const char *const strings[] = {"main", "a", "b", "", "timer"};
    static const uint32_t contexts[][2] = {{MAIN, OTF2_UNDEFINED_CALLING_CONTEXT}, {A, 0}, {B, 0}, {A, 2}};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000, 0, each, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = 0; i <= TIMER; i++)
        OTF2_GlobalDefWriter_WriteString(out, i, strings[i]);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < RANKS; i++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(out, i, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(out, i, MAIN, OTF2_LOCATION_TYPE_CPU_THREAD, each, i);
    }
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        OTF2_GlobalDefWriter_WriteRegion(out, i, i, i, EMPTY, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING,
                                         OTF2_REGION_FLAG_NONE, EMPTY, 0, 0);
    for (uint32_t i = 0; i < sizeof contexts / sizeof *contexts; i++)
        OTF2_GlobalDefWriter_WriteCallingContext(out, i, contexts[i][0], OTF2_UNDEFINED_SOURCE_CODE_LOCATION,
                                                 contexts[i][1]);
    OTF2_GlobalDefWriter_WriteInterruptGenerator(out, 0, TIMER, OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL,
                                                 -3, 1);
}

int main(int count, char **arguments) {
    static const OTF2_FlushCallbacks callbacks = {flush, NULL};
    static const uint32_t pattern[10] = {1, 2, 1, 1, 2, 1, 3, 1, 2, 1};
    if (count != 3)
        return 2;
    uint64_t each = strtoull(arguments[2], NULL, 10) / RANKS;
    OTF2_Archive *archive = OTF2_Archive_Open(arguments[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20, 1 << 22,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, rank);
        for (uint64_t i = 0; i < each; i++)
            OTF2_EvtWriter_CallingContextSample(out, NULL, i, pattern[i % 10], 2, 0);
        OTF2_Archive_CloseEvtWriter(archive, out);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
    }
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_Archive_CloseEvtFiles(archive);
    define(OTF2_Archive_GetGlobalDefWriter(archive), each);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
