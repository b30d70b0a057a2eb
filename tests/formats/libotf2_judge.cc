/* Turns libotf2's callbacks into the lines that spur's cursor should give. Definitions come from libotf2 as well. */
#include "tests/formats/libotf2_judge.h"

#include <otf2/otf2.h>

#include <map>

#include "tests/formats/support.h"

extern "C" {
#include "formats/otf2/event_types.h"
#include "formats/otf2/reader.h"
}

namespace {

struct Communicator {
    uint32_t name, group, second_group;
};

struct Reading {
    std::map<uint32_t, std::string> strings, mpi_groups;
    std::map<uint32_t, uint32_t> region_names, member_names, attribute_names, window_names, file_names, path_names;
    std::map<uint32_t, std::vector<uint32_t>> metrics;
    std::map<uint32_t, Communicator> communicators;
    std::map<OTF2_Paradigm, std::vector<uint64_t>> threads;
    std::map<uint32_t, std::pair<OTF2_Paradigm, std::vector<uint64_t>>> thread_groups;
    std::vector<uint64_t> locations;
    std::map<uint32_t, std::pair<uint32_t, uint32_t>> contexts; /* the region and the parent */

    Lines lines;
    uint64_t callbacks = 0, time_ticks = 0;

    std::string communicator(uint32_t id) {
        auto found = communicators.find(id);
        if (found == communicators.end() || !mpi_groups.count(found->second.group))
            return "?";
        auto [name, group, second] = found->second;
        return strings[name] + "(" + mpi_groups[group] + (second == NONE ? "" : "|" + mpi_groups[second]) + ")";
    }

    /* The ids of its locations. */
    std::string team(uint32_t id) {
        if (!communicators.count(id) || !thread_groups.count(communicators[id].group))
            return "?";
        const auto &[paradigm, members] = thread_groups[communicators[id].group];
        std::string text;
        for (uint64_t member : members)
            text += " " + std::to_string(threads[paradigm].at(member));
        return text.empty() ? "?" : text;
    }

    std::string path(uint32_t context) {
        std::string text;
        for (; contexts.count(context); context = contexts[context].second)
            text += "<" + strings[region_names[contexts[context].first]];
        return text;
    }

    /* A cursor promises that times never decrease. */
    record start(uint64_t time, record_kind kind) {
        callbacks++;
        record item{};
        item.time_ticks = time_ticks = std::max(time, time_ticks);
        item.kind = kind;
        return item;
    }

    OTF2_CallbackCode add(record item, const OTF2_AttributeList *list, std::string subject = "") {
        std::map<std::string, uint64_t> marks;
        for (const auto &[id, name] : attribute_names) {
            OTF2_Type type;
            OTF2_AttributeValue value;
            if (strings[name].rfind("spur:", 0) == 0 && OTF2_AttributeList_TestAttributeByID(list, id) &&
                OTF2_AttributeList_GetAttributeByID(list, id, &type, &value) == OTF2_SUCCESS)
                marks[strings[name].substr(strlen("spur:"))] = type == OTF2_TYPE_UINT8    ? value.uint8
                                                               : type == OTF2_TYPE_UINT64 ? value.uint64
                                                                                          : value.uint32;
        }
        if (marks.count("note") || marks.count("thread_note")) {
            record note{item.time_ticks,
                        static_cast<uint8_t>(marks.count("note") ? FIRST_ENVELOPE_KIND + marks["note"]
                                                                 : FIRST_THREAD_NOTE + marks["thread_note"])};
            note.code = marks["operation"];
            note.peer = marks["peer"];
            note.tag = marks["tag"];
            note.request = marks["request"];
            lines.push_back(record_line(note, marks.count("window")         ? strings[window_names[marks["window"]]]
                                              : marks.count("communicator") ? communicator(marks["communicator"])
                                                                            : ""));
        }
        if (marks.count("metadata")) {
            const record about{item.time_ticks, RECORD_METADATA, static_cast<uint8_t>(marks["metadata"])};
            lines.push_back(
                record_line(about, file_names.count(marks["file"]) ? strings[file_names[marks["file"]]] : "?"));
        }
        if (marks.count("callers")) {
            subject += path(marks["callers"]);
            marks.erase("callers");
        }
        if (marks.count("filler"))
            return OTF2_CALLBACK_SUCCESS;
        if (marks.count("cut") || marks.count("misuse")) {
            item.kind = marks.count("cut") ? RECORD_CUT : RECORD_MISUSE;
            item.code = marks.begin()->second;
            subject.clear();
        } else if (marks.count("synchronous")) {
            item.code = SEND_SYNCHRONOUS;
        } else if (marks.count("subject")) {
            item.kind = RECORD_SETTING;
            subject += " of " + (marks["subject"] == NONE ? "" : strings[region_names[marks["subject"]]]);
        } else if (marks.count("neighbours")) {
            item.code |= COLLECTIVE_NEIGHBOURS;
        } else if (marks.count("throttled")) {
            item.kind = RECORD_THROTTLED;
            item.calls = marks["throttled"];
            item.code = marks.count("recursive");
        } else if (marks.count("polls") || marks.count("fold")) {
            record polls = item;
            polls.kind = marks.count("fold") ? RECORD_FOLD : RECORD_POLLS;
            polls.calls = marks["polls"] + marks["fold"];
            polls.squared_ticks = marks["squared"];
            polls.shortest_ticks = marks["shortest"];
            polls.longest_ticks = marks["longest"];
            lines.push_back(record_line(polls, ""));
        }
        lines.push_back(record_line(item, subject));
        return OTF2_CALLBACK_SUCCESS;
    }
};

Reading &of(void *data) {
    return *static_cast<Reading *>(data);
}

template <std::map<uint32_t, uint32_t> Reading::*names, typename... Rest>
OTF2_CallbackCode on_named(void *data, uint32_t id, uint32_t name, Rest...) {
    (of(data).*names)[id] = name;
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode on_group(void *data, uint32_t id, uint32_t, OTF2_GroupType type, OTF2_Paradigm paradigm,
                           OTF2_GroupFlag, uint32_t size, const uint64_t *members) {
    if ((paradigm == OTF2_PARADIGM_OPENMP || paradigm == OTF2_PARADIGM_PTHREAD) && type == OTF2_GROUP_TYPE_COMM_GROUP)
        of(data).thread_groups[id] = {paradigm, {members, members + size}};
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
        of(data).threads[paradigm].assign(members, members + size);
    if (paradigm != OTF2_PARADIGM_MPI || (type != OTF2_GROUP_TYPE_COMM_GROUP && type != OTF2_GROUP_TYPE_COMM_SELF))
        return OTF2_CALLBACK_SUCCESS;
    std::string &text = of(data).mpi_groups[id] = "";
    for (uint32_t i = 0; i < size; i++)
        text += (i ? "," : "") + std::to_string(members[i]);
    return OTF2_CALLBACK_SUCCESS;
}

bool read_definitions(OTF2_Reader *reader, Reading &reading) {
    OTF2_GlobalDefReaderCallbacks *on = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(on, on_named<&Reading::region_names>);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(on, on_named<&Reading::member_names>);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(on, on_named<&Reading::attribute_names>);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(on, on_named<&Reading::window_names>);
    OTF2_GlobalDefReaderCallbacks_SetIoRegularFileCallback(on, on_named<&Reading::path_names>);
    OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback(
        on, [](void *data, uint32_t id, uint32_t name, uint32_t path, auto...) {
            of(data).file_names[id] = of(data).path_names.count(path) ? of(data).path_names[path] : name;
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(on, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(
        on, [](void *data, uint32_t id, uint32_t region, uint32_t, uint32_t parent) {
            of(data).contexts[id] = {region, parent};
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(on, [](void *data, uint32_t id, const char *text) {
        of(data).strings[id] = text;
        return OTF2_CALLBACK_SUCCESS;
    });
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on, [](void *data, uint64_t id, auto...) {
        of(data).locations.push_back(id);
        return OTF2_CALLBACK_SUCCESS;
    });
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(on,
                                                  [](void *data, uint32_t id, uint32_t name, uint32_t group, auto...) {
                                                      of(data).communicators[id] = {name, group, NONE};
                                                      return OTF2_CALLBACK_SUCCESS;
                                                  });
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
        on, [](void *data, uint32_t id, uint32_t name, uint32_t group, uint32_t second, auto...) {
            of(data).communicators[id] = {name, group, second};
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(
        on, [](void *data, uint32_t id, uint8_t count, const uint32_t *members, auto...) {
            of(data).metrics[id].assign(members, members + count);
            return OTF2_CALLBACK_SUCCESS;
        });
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(on,
                                                            [](void *data, uint32_t id, uint32_t of_class, auto...) {
                                                                of(data).metrics[id] = of(data).metrics[of_class];
                                                                return OTF2_CALLBACK_SUCCESS;
                                                            });
    OTF2_GlobalDefReader *source = OTF2_Reader_GetGlobalDefReader(reader);
    uint64_t count = 0;
    bool good = source && OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, on, &reading) == OTF2_SUCCESS &&
                OTF2_Reader_ReadAllGlobalDefinitions(reader, source, &count) == OTF2_SUCCESS;
    OTF2_GlobalDefReaderCallbacks_Delete(on);
    return good;
}

#define EVENT_PARAMETERS OTF2_LocationRef, OTF2_TimeStamp time, uint64_t, void *data, OTF2_AttributeList *list

template <record_kind kind, typename... Rest>
OTF2_CallbackCode on_bare(EVENT_PARAMETERS, Rest...) {
    return of(data).add(of(data).start(time, kind), list);
}

template <record_kind kind>
OTF2_CallbackCode on_region(EVENT_PARAMETERS, uint32_t id) {
    return of(data).add(of(data).start(time, kind), list, of(data).strings[of(data).region_names[id]]);
}

template <record_kind kind>
OTF2_CallbackCode on_request(EVENT_PARAMETERS, uint64_t request) {
    record item = of(data).start(time, kind);
    item.request = request;
    return of(data).add(item, list);
}

template <record_kind kind, typename... Request>
OTF2_CallbackCode on_message(EVENT_PARAMETERS, uint32_t peer, uint32_t id, uint32_t tag, uint64_t bytes,
                             Request... request) {
    record item = of(data).start(time, kind);
    item.peer = peer;
    item.tag = tag;
    item.bytes = bytes;
    item.request = (0 + ... + request);
    return of(data).add(item, list, of(data).communicator(id));
}

template <record_kind kind, typename... Request>
OTF2_CallbackCode on_collective(EVENT_PARAMETERS, uint8_t operation, uint32_t id, uint32_t root, uint64_t sent,
                                uint64_t received, Request... request) {
    record item = of(data).start(time, kind);
    item.code = operation;
    item.peer = root;
    item.bytes = sent;
    item.bytes_received = received;
    item.request = (0 + ... + request);
    return of(data).add(item, list, of(data).communicator(id));
}

OTF2_CallbackCode on_metric(EVENT_PARAMETERS, uint32_t id, uint8_t count, const OTF2_Type *types,
                            const OTF2_MetricValue *values) {
    Reading &reading = of(data);
    record item = reading.start(time, RECORD_COUNTER);
    if (count == 0 || reading.metrics[id].size() != count) {
        item.kind = RECORD_OTHER;
        return reading.add(item, list, "Metric");
    }
    for (uint8_t i = 0; i < count; i++) {
        item.code = i;
        item.value = types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                     : types[i] == OTF2_TYPE_INT64 ? static_cast<double>(values[i].signed_int)
                                                   : static_cast<double>(values[i].unsigned_int);
        reading.add(item, list, reading.strings[reading.member_names[reading.metrics[id][i]]]);
    }
    return OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode on_flush(EVENT_PARAMETERS, OTF2_TimeStamp end) {
    record item = of(data).start(time, RECORD_FLUSH);
    item.end_ticks = std::max(end, item.time_ticks);
    return of(data).add(item, list);
}

OTF2_CallbackCode on_program_end(EVENT_PARAMETERS, int64_t status) {
    record item = of(data).start(time, RECORD_PROGRAM_END);
    item.exit_status = status;
    return of(data).add(item, list);
}

struct Access {
    uint32_t id, target;
    uint8_t mode;
    uint64_t bytes, received, request;
};

OTF2_CallbackCode add_access(void *data, uint64_t time, OTF2_AttributeList *list, record_kind kind, Access access) {
    record item = of(data).start(time, kind);
    item.peer = access.target;
    item.code = access.mode;
    item.bytes = access.bytes;
    item.bytes_received = access.received;
    item.request = access.request;
    auto &names = record_kinds[kind].fields & FIELD_FILE ? of(data).file_names : of(data).window_names;
    return of(data).add(item, list, names.count(access.id) ? of(data).strings[names[access.id]] : "?");
}

/* libotf2's name for a record, its fields, and what they mean to spur. */
#define ON_ACCESS(name, kind, fields, ...)                                                                             \
    OTF2_EvtReaderCallbacks_Set##name##Callback(on, [](EVENT_PARAMETERS, auto... values) {                             \
        return [&] fields { return add_access(data, time, list, kind, {__VA_ARGS__}); }(values...);                    \
    })

void set_access_callbacks(OTF2_EvtReaderCallbacks *on) {
    OTF2_EvtReaderCallbacks_SetRmaCollectiveBeginCallback(on, on_bare<RECORD_FENCE>);
    ON_ACCESS(RmaWinCreate, RECORD_WINDOW_CREATE, (auto id), id);
    ON_ACCESS(RmaWinDestroy, RECORD_WINDOW_FREE, (auto id), id);
    ON_ACCESS(RmaCollectiveEnd, RECORD_FENCE_DONE, (auto operation, auto, auto id, auto...), id, 0, operation);
    OTF2_EvtReaderCallbacks_SetRmaGroupSyncCallback(
        on, [](EVENT_PARAMETERS, uint32_t level, uint32_t id, uint32_t group) {
            Reading &reading = of(data);
            record item = reading.start(time, RECORD_GROUP_SYNC);
            item.code = level;
            std::string window = reading.window_names.count(id) ? reading.strings[reading.window_names[id]] : "?";
            std::string partners = reading.mpi_groups.count(group) ? reading.mpi_groups[group] : "";
            return reading.add(item, list, window + " with " + partners);
        });
    ON_ACCESS(RmaRequestLock, RECORD_LOCK, (auto id, auto target, auto, auto mode), id, target, mode);
    ON_ACCESS(RmaReleaseLock, RECORD_UNLOCK, (auto id, auto target, auto), id, target);
    ON_ACCESS(RmaPut, RECORD_PUT, (auto id, auto target, auto bytes, auto request), id, target, 0, bytes, 0, request);
    ON_ACCESS(RmaGet, RECORD_GET, (auto id, auto target, auto bytes, auto request), id, target, 0, bytes, 0, request);
    ON_ACCESS(RmaAtomic, RECORD_ATOMIC, (auto... all), all...);
    ON_ACCESS(RmaOpCompleteNonBlocking, RECORD_ACCESS_DONE, (auto id, auto request), id, 0, 0, 0, 0, request);
    ON_ACCESS(IoCreateHandle, RECORD_FILE_OPEN, (auto id, auto mode, auto, auto status), id, 0,
              static_cast<uint8_t>(
                  mode % FILE_SYNCHRONOUS +
                  (status & (OTF2_IO_STATUS_FLAG_SYNC | OTF2_IO_STATUS_FLAG_DATA_SYNC) ? FILE_SYNCHRONOUS : 0)));
    ON_ACCESS(IoDestroyHandle, RECORD_FILE_CLOSE, (auto id), id);
    ON_ACCESS(IoSeek, RECORD_METADATA, (auto id, auto...), id, 0, METADATA_SEEK);
    OTF2_EvtReaderCallbacks_SetIoDeleteFileCallback(on, [](EVENT_PARAMETERS, uint8_t, uint32_t path) {
        Reading &reading = of(data);
        record item = reading.start(time, RECORD_METADATA);
        item.code = METADATA_DELETE;
        return reading.add(item, list,
                           reading.path_names.count(path) ? reading.strings[reading.path_names[path]] : "?");
    });
    ON_ACCESS(IoOperationBegin, RECORD_IO, (auto id, auto mode, auto flags, auto bytes, auto request), id, 0,
              static_cast<uint8_t>(mode % 4 | flags << 2), bytes, 0, request);
    ON_ACCESS(IoOperationComplete, RECORD_IO_DONE, (auto id, auto bytes, auto request), id, 0, 0, bytes, 0, request);
}

/* The object is in one part, or in two. */
template <record_kind kind, typename... Parts>
OTF2_CallbackCode on_team(EVENT_PARAMETERS, uint32_t team, Parts... parts) {
    record item = of(data).start(time, kind);
    ((item.object = item.object << 32 | parts), ...);
    return of(data).add(item, list, of(data).team(team));
}

template <record_kind kind>
OTF2_CallbackCode on_lock(EVENT_PARAMETERS, OTF2_Paradigm model, uint32_t lock, uint32_t order) {
    record item = of(data).start(time, kind);
    item.code = model == OTF2_PARADIGM_OPENMP ? REGION_OPENMP : REGION_PTHREAD;
    item.object = lock;
    item.order = order;
    return of(data).add(item, list);
}

void set_thread_callbacks(OTF2_EvtReaderCallbacks *on) {
    OTF2_EvtReaderCallbacks_SetThreadForkCallback(on, [](EVENT_PARAMETERS, OTF2_Paradigm, uint32_t count) {
        record item = of(data).start(time, RECORD_FORK);
        item.count = count;
        return of(data).add(item, list);
    });
    OTF2_EvtReaderCallbacks_SetThreadJoinCallback(on, on_bare<RECORD_JOIN>);
    OTF2_EvtReaderCallbacks_SetThreadTeamBeginCallback(on, on_team<RECORD_TEAM_BEGIN>);
    OTF2_EvtReaderCallbacks_SetThreadTeamEndCallback(on, on_team<RECORD_TEAM_END>);
    OTF2_EvtReaderCallbacks_SetThreadAcquireLockCallback(on, on_lock<RECORD_ACQUIRE>);
    OTF2_EvtReaderCallbacks_SetThreadReleaseLockCallback(on, on_lock<RECORD_RELEASE>);
    OTF2_EvtReaderCallbacks_SetThreadTaskCreateCallback(on, on_team<RECORD_TASK_CREATE>);
    OTF2_EvtReaderCallbacks_SetThreadTaskSwitchCallback(on, on_team<RECORD_TASK_SWITCH>);
    OTF2_EvtReaderCallbacks_SetThreadTaskCompleteCallback(on, on_team<RECORD_TASK_COMPLETE>);
    OTF2_EvtReaderCallbacks_SetThreadCreateCallback(on, on_team<RECORD_THREAD_CREATE>);
    OTF2_EvtReaderCallbacks_SetThreadBeginCallback(on, on_team<RECORD_THREAD_BEGIN>);
    OTF2_EvtReaderCallbacks_SetThreadWaitCallback(on, on_team<RECORD_THREAD_JOINED>);
    OTF2_EvtReaderCallbacks_SetThreadEndCallback(on, on_team<RECORD_THREAD_END>);
}

OTF2_EvtReaderCallbacks *event_callbacks() {
    OTF2_EvtReaderCallbacks *on = OTF2_EvtReaderCallbacks_New();
#define X(name)                                                                                                        \
    OTF2_EvtReaderCallbacks_Set##name##Callback(                                                                       \
        on, [](EVENT_PARAMETERS, auto...) { return of(data).add(of(data).start(time, RECORD_OTHER), list, #name); });
    OTF2_EVENT_TYPES(X)
    X(Unknown)
#undef X
    OTF2_EvtReaderCallbacks_SetEnterCallback(on, on_region<RECORD_ENTER>);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on, on_region<RECORD_LEAVE>);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(on, on_message<RECORD_SEND>);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(on, on_message<RECORD_RECV>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(on, on_message<RECORD_ISEND>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(on, on_message<RECORD_IRECV_DONE>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(on, on_request<RECORD_ISEND_DONE>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(on, on_request<RECORD_IRECV>);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(on, on_request<RECORD_CANCELLED>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(on, on_bare<RECORD_COLLECTIVE>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(on, on_collective<RECORD_COLLECTIVE_DONE>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(on, on_request<RECORD_ICOLLECTIVE>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(on, on_collective<RECORD_ICOLLECTIVE_DONE>);
    set_access_callbacks(on);
    set_thread_callbacks(on);
    OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback(on, [](EVENT_PARAMETERS, uint32_t context, auto...) {
        const std::string path = of(data).path(context);
        return of(data).add(of(data).start(time, path.empty() ? RECORD_OTHER : RECORD_SAMPLE), list,
                            path.empty() ? "CallingContextSample" : path);
    });
    OTF2_EvtReaderCallbacks_SetMetricCallback(on, on_metric);
    OTF2_EvtReaderCallbacks_SetBufferFlushCallback(on, on_flush);
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(on, on_bare<RECORD_PROGRAM_BEGIN>);
    OTF2_EvtReaderCallbacks_SetProgramEndCallback(on, on_program_end);
    return on;
}

/* False if libotf2 fails, or reads a record for which there is no callback here. */
bool read_location(OTF2_Reader *reader, uint64_t id, Reading &reading) {
    reading.lines.clear();
    reading.callbacks = reading.time_ticks = 0;
    uint64_t count = 0;
    if (OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, id)) {
        if (OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count) != OTF2_SUCCESS)
            return false;
        OTF2_Reader_CloseDefReader(reader, local);
    }
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    if (!events)
        return true; /* a location without records may have no file */
    OTF2_EvtReaderCallbacks *on = event_callbacks();
    bool good = OTF2_Reader_RegisterEvtCallbacks(reader, events, on, &reading) == OTF2_SUCCESS &&
                OTF2_Reader_ReadAllLocalEvents(reader, events, &count) == OTF2_SUCCESS;
    OTF2_EvtReaderCallbacks_Delete(on);
    OTF2_Reader_CloseEvtReader(reader, events);
    return good && count == reading.callbacks;
}

} // namespace

testing::AssertionResult decoder_agrees_with_libotf2(const std::string &anchor) {
    error failure{};
    OpenTrace ours(otf2_open(anchor.c_str(), &failure));
    if (!ours)
        return testing::AssertionFailure() << failure.message;
    std::unique_ptr<OTF2_Reader, decltype(&OTF2_Reader_Close)> reader(OTF2_Reader_Open(anchor.c_str()),
                                                                      OTF2_Reader_Close);
    Reading reading;
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader.get()) != OTF2_SUCCESS ||
        !read_definitions(reader.get(), reading))
        return testing::AssertionFailure() << "libotf2 cannot read the definitions of " << anchor;
    const auto &locations = ours->definitions.locations;
    if (locations.count != reading.locations.size())
        return testing::AssertionFailure()
               << anchor << " has " << reading.locations.size() << " locations, not " << locations.count;
    for (uint64_t id : reading.locations)
        OTF2_Reader_SelectLocation(reader.get(), id);
    OTF2_Reader_OpenDefFiles(reader.get());
    OTF2_Reader_OpenEvtFiles(reader.get());

    size_t compared = 0;
    for (uint32_t i = 0; i < locations.count; i++) {
        uint64_t id = locations.items[i].id;
        if (!read_location(reader.get(), id, reading))
            return testing::AssertionFailure() << "libotf2 cannot read all of location " << id << " in " << anchor;
        std::string damage;
        testing::AssertionResult same = same_lines(reading.lines, read_lines(*ours, i, &damage));
        if (!same)
            return same << "\non location " << id << " of " << anchor << ". " << damage;
        compared += reading.lines.size();
    }
    return compared > 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << anchor << " has no records";
}
