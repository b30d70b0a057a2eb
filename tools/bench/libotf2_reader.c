/* The analyzer's peer: reads an archive with libotf2's merged reader and callbacks that do nothing, and prints the
 * number of records. libotf2_reader ANCHOR */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>

/* libotf2 dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_LOCATIONS = 4096 };

static OTF2_LocationRef locations[MAX_LOCATIONS];
static size_t location_count;

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name, OTF2_LocationType type,
                                     uint64_t event_count, OTF2_LocationGroupRef group) {
    if (location_count == MAX_LOCATIONS)
        return OTF2_CALLBACK_INTERRUPT;
    locations[location_count++] = id;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(OTF2_LocationRef location, OTF2_TimeStamp time, void *data,
                                   OTF2_AttributeList *attributes, OTF2_RegionRef region) {
    return OTF2_CALLBACK_SUCCESS;
}

static bool open_locations(OTF2_Reader *reader) {
    uint64_t count = 0;
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, NULL);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    bool good = OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count) == OTF2_SUCCESS;
    for (size_t i = 0; i < location_count; i++)
        OTF2_Reader_SelectLocation(reader, locations[i]);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (size_t i = 0; good && i < location_count; i++) {
        OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, locations[i]);
        good = OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count) == OTF2_SUCCESS &&
               OTF2_Reader_CloseDefReader(reader, local) == OTF2_SUCCESS &&
               OTF2_Reader_GetEvtReader(reader, locations[i]);
    }
    return good;
}

int main(int argc, char **argv) {
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader) != OTF2_SUCCESS || !open_locations(reader))
        return 1;
    OTF2_GlobalEvtReader *events = OTF2_Reader_GetGlobalEvtReader(reader);
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();
    OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(callbacks, on_region);
    OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(callbacks, on_region);
    OTF2_Reader_RegisterGlobalEvtCallbacks(reader, events, callbacks, NULL);
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
    uint64_t count = 0;
    OTF2_ErrorCode status = OTF2_Reader_ReadAllGlobalEvents(reader, events, &count);
    OTF2_Reader_Close(reader);
    printf("%" PRIu64 "\n", count);
    return status != OTF2_SUCCESS;
}
