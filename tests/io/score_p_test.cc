// I/O records in the shape that Score-P's adapters give them: a nameless handle for each open, whose file has the path;
// a stream's handle above its descriptor's, with their calls within each other; and handles that stand for no file.
#include <otf2/otf2.h>

#include "tests/end_to_end/harness.h"

#undef FAIL // spur has a macro of this name too
extern "C" {
#include "formats/otf2/library.h"
}

namespace {

enum Text { EMPTY, FOPEN, FWRITE, WRITE, READ, LSEEK, UNLINK, OUT, IN, GONE, STDOUT, TEXT_COUNT };
enum Handle { STREAM, DESCRIPTOR, SECOND_OPEN, INPUT, STANDARD_OUTPUT };

// A tick is a second. Regions count from FOPEN, and files from OUT.
void write_events(OTF2_EvtWriter *out) {
    const auto transfer = [out](Text call, Handle handle, uint64_t begin, uint64_t end, uint64_t bytes, auto inside) {
        OTF2_EvtWriter_Enter(out, nullptr, begin, call - FOPEN);
        OTF2_EvtWriter_IoOperationBegin(out, nullptr, begin, handle,
                                        call == READ ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
                                        OTF2_IO_OPERATION_FLAG_NONE, 2 * bytes, call == FWRITE ? 2 : 1);
        inside();
        OTF2_EvtWriter_IoOperationComplete(out, nullptr, end, handle, bytes, call == FWRITE ? 2 : 1);
        OTF2_EvtWriter_Leave(out, nullptr, end, call - FOPEN);
    };
    const auto nothing = [] {};
    OTF2_EvtWriter_Enter(out, nullptr, 0, 0);
    OTF2_EvtWriter_IoCreateHandle(out, nullptr, 1, STREAM, OTF2_IO_ACCESS_MODE_WRITE_ONLY, 0, 0);
    OTF2_EvtWriter_Leave(out, nullptr, 1, 0);
    transfer(FWRITE, STREAM, 2, 6, 1000, [&] { transfer(WRITE, DESCRIPTOR, 3, 5, 1000, nothing); });
    transfer(WRITE, SECOND_OPEN, 10, 12, 30, nothing);
    transfer(READ, INPUT, 12, 15, 7, nothing);
    OTF2_EvtWriter_Enter(out, nullptr, 15, LSEEK - FOPEN);
    OTF2_EvtWriter_IoSeek(out, nullptr, 16, INPUT, 0, OTF2_IO_SEEK_FROM_START, 0);
    OTF2_EvtWriter_Leave(out, nullptr, 16, LSEEK - FOPEN);
    transfer(WRITE, STANDARD_OUTPUT, 16, 17, 5, nothing);
    OTF2_EvtWriter_Enter(out, nullptr, 18, UNLINK - FOPEN);
    OTF2_EvtWriter_IoDeleteFile(out, nullptr, 20, 0, GONE - OUT);
    OTF2_EvtWriter_Leave(out, nullptr, 20, UNLINK - FOPEN);
}

void write_definitions(OTF2_GlobalDefWriter *out, uint64_t event_count) {
    const char *const texts[TEXT_COUNT] = {"",       "fopen",    "fwrite",  "write",     "read",  "lseek",
                                           "unlink", "/run/out", "/run/in", "/run/gone", "stdout"};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1, 0, 20, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t id = 0; id < TEXT_COUNT; id++)
        OTF2_GlobalDefWriter_WriteString(out, id, texts[id]);
    OTF2_GlobalDefWriter_WriteIoParadigm(out, 0, EMPTY, EMPTY, OTF2_IO_PARADIGM_CLASS_SERIAL, 0, 0, nullptr, nullptr,
                                         nullptr);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteLocationGroup(out, 0, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    OTF2_GlobalDefWriter_WriteLocation(out, 0, EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD, event_count, 0);
    for (uint32_t name = FOPEN; name <= UNLINK; name++)
        OTF2_GlobalDefWriter_WriteRegion(out, name - FOPEN, name, name, EMPTY,
                                         name >= FWRITE && name <= READ ? OTF2_REGION_ROLE_FILE_IO
                                                                        : OTF2_REGION_ROLE_FILE_IO_METADATA,
                                         OTF2_PARADIGM_NONE, 0, EMPTY, 0, 0);
    for (uint32_t name = OUT; name <= GONE; name++)
        OTF2_GlobalDefWriter_WriteIoRegularFile(out, name - OUT, name, 0);
    for (uint32_t id = STREAM; id <= STANDARD_OUTPUT; id++)
        OTF2_GlobalDefWriter_WriteIoHandle(out, id, id == STANDARD_OUTPUT ? STDOUT : EMPTY,
                                           id == STANDARD_OUTPUT ? OTF2_UNDEFINED_IO_FILE : id == INPUT, 0,
                                           id == STANDARD_OUTPUT ? OTF2_IO_HANDLE_FLAG_PRE_CREATED : 0,
                                           OTF2_UNDEFINED_COMM,
                                           id == DESCRIPTOR ? uint32_t{STREAM} : OTF2_UNDEFINED_IO_HANDLE);
}

using ScoreP = EndToEnd;

TEST_F(ScoreP, FilesHaveTheirPathsAndNestedCallsCountOnce) {
    otf2_begin_work();
    OTF2_Archive *archive = otf2_create_archive((folder + "/t").c_str(), OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, 0);
    write_events(events);
    uint64_t event_count = 0;
    OTF2_EvtWriter_GetNumberOfEvents(events, &event_count);
    OTF2_Archive_CloseEvtWriter(archive, events);
    OTF2_Archive_CloseEvtFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), event_count);
    ASSERT_EQ(OTF2_Archive_Close(archive), OTF2_SUCCESS);

    std::map<std::string, std::vector<double>> found;
    const Json document = json_of("io t");
    for (const Json &file : document["files"])
        for (const char *key : {"writes", "bytes_written", "reads", "bytes_read", "time_s"})
            found[file["path"]].push_back(sum_of(file, key));
    EXPECT_EQ(found, (decltype(found){{"/run/out", {2, 1030, 0, 0, 1 + 4 + 2}},
                                      {"/run/in", {0, 0, 1, 7, 3 + 1}},
                                      {"/run/gone", {0, 0, 0, 0, 2}},
                                      {"stdout", {1, 5, 0, 0, 1}}}));
    EXPECT_EQ(sum_of(json_of("summary t")["total"], "io_s"), 14);
}

} // namespace
