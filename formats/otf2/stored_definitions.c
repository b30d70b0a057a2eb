/* The callbacks through which libotf2 hands over the global definitions. */
#include "formats/otf2/stored_definitions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/must.h"
#include "formats/otf2/library.h"

/* libotf2 dictates the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct reading {
    struct stored_definitions *stored;
    struct archive *archive;
};

static struct stored_definitions *stored_of(void *data) {
    return ((struct reading *)data)->stored;
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length, uint64_t date) {
    stored_of(data)->ticks_per_second = resolution;
    stored_of(data)->start_unix_ns = date == OTF2_UNDEFINED_TIMESTAMP ? 0 : date;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text) {
    struct stored_definitions *stored = stored_of(data);
    id_map_put(&stored->string_places, id, (uint32_t)stored->strings.count);
    *MUST_ADD(&stored->strings) = must_copy(text);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef id, OTF2_StringRef name, OTF2_StringRef description,
                                      OTF2_Type type) {
    *MUST_ADD(&stored_of(data)->attributes) = (struct stored_pair){id, name};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef id, OTF2_StringRef name, OTF2_StringRef class_name,
                                 OTF2_SystemTreeNodeRef parent) {
    id_map_put(&stored_of(data)->node_names, id, name);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef id, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                    OTF2_LocationGroupRef creator) {
    struct stored_definitions *stored = stored_of(data);
    id_map_put(&stored->process_places, id, (uint32_t)stored->processes.count);
    *MUST_ADD(&stored->processes) = (struct stored_process){node, creator, NONE};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name, OTF2_LocationType type,
                                     uint64_t event_count, OTF2_LocationGroupRef process) {
    struct stored_definitions *stored = stored_of(data);
    if (id_map_get(&stored->location_places, id) == NONE) {
        id_map_put(&stored->location_places, id, (uint32_t)stored->locations.count);
        *MUST_ADD(&stored->locations) = (struct stored_location){id, event_count, name, process, type, 0, NONE};
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef id, OTF2_StringRef name, OTF2_StringRef canonical_name,
                                   OTF2_StringRef description, OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line) {
    *MUST_ADD(&stored_of(data)->regions) = (struct stored_region){id, name, description, paradigm, flags};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef id, OTF2_StringRef name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t size,
                                  const uint64_t *members) {
    struct stored_definitions *stored = stored_of(data);
    bool is_world = type == OTF2_GROUP_TYPE_COMM_LOCATIONS && !stored->world.members;
    if (paradigm != OTF2_PARADIGM_MPI ||
        !(is_world || type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF))
        return OTF2_CALLBACK_SUCCESS;
    struct stored_group group = {type, flags, must_allocate(size, sizeof *members), size, NONE};
    if (size > 0)
        memcpy(group.members, members, size * sizeof *members);
    if (is_world) {
        stored->world = group;
    } else {
        id_map_put(&stored->group_places, id, (uint32_t)stored->groups.count);
        *MUST_ADD(&stored->groups) = group;
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_inter_communicator(void *data, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef group,
                                               OTF2_GroupRef second_group, OTF2_CommRef parent, OTF2_CommFlag flags) {
    *MUST_ADD(&stored_of(data)->communicators) = (struct stored_communicator){id, name, group, second_group, parent};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_communicator(void *data, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef group,
                                         OTF2_CommRef parent, OTF2_CommFlag flags) {
    return on_inter_communicator(data, id, name, group, NONE, parent, flags);
}

static OTF2_CallbackCode on_member(void *data, OTF2_MetricMemberRef id, OTF2_StringRef name, OTF2_StringRef description,
                                   OTF2_MetricType type, OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                   int64_t exponent, OTF2_StringRef unit) {
    struct stored_definitions *stored = stored_of(data);
    id_map_put(&stored->member_places, id, (uint32_t)stored->members.count);
    *MUST_ADD(&stored->members) = (struct stored_member){name, unit, mode};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric_class(void *data, OTF2_MetricRef id, uint8_t count,
                                         const OTF2_MetricMemberRef *members, OTF2_MetricOccurrence occurrence,
                                         OTF2_RecorderKind kind) {
    struct archive *archive = ((struct reading *)data)->archive;
    id_map_put(&archive->indexes[ID_METRIC], id, (uint32_t)archive->metrics.count);
    *MUST_ADD(&archive->metrics) = (struct metric){(uint32_t)archive->metric_counters.count, count};
    for (unsigned i = 0; i < count; i++)
        *MUST_ADD(&archive->metric_counters) = members[i];
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric_instance(void *data, OTF2_MetricRef id, OTF2_MetricRef metric_class,
                                            OTF2_LocationRef recorder, OTF2_MetricScope scope_kind, uint64_t scope) {
    *MUST_ADD(&stored_of(data)->metric_instances) = (struct stored_pair){id, metric_class};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_window(void *data, OTF2_RmaWinRef id, OTF2_StringRef name, OTF2_CommRef communicator,
                                   OTF2_RmaWinFlag flags) {
    *MUST_ADD(&stored_of(data)->resources) = (struct stored_resource){id, name, communicator, RESOURCE_WINDOW};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_file(void *data, OTF2_IoHandleRef id, OTF2_StringRef name, OTF2_IoFileRef file,
                                 OTF2_IoParadigmRef paradigm, OTF2_IoHandleFlag flags, OTF2_CommRef communicator,
                                 OTF2_IoHandleRef parent) {
    *MUST_ADD(&stored_of(data)->resources) = (struct stored_resource){id, name, communicator, RESOURCE_FILE};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location_property(void *data, OTF2_LocationRef location, OTF2_StringRef name,
                                              OTF2_Type type, OTF2_AttributeValue value) {
    if (type == OTF2_TYPE_UINT64 || type == OTF2_TYPE_STRING)
        *MUST_ADD(&stored_of(data)->location_properties) = (struct stored_location_property){
            location, type == OTF2_TYPE_STRING ? value.stringRef : value.uint64, name};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_line(void *data, OTF2_SourceCodeLocationRef id, OTF2_StringRef file, uint32_t number) {
    *MUST_ADD(&stored_of(data)->lines) = (struct stored_line){id, file, number};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(void *data, OTF2_CallingContextRef id, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef line, OTF2_CallingContextRef parent) {
    *MUST_ADD(&stored_of(data)->contexts) = (struct stored_context){id, region, line, parent};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context_property(void *data, OTF2_CallingContextRef context, OTF2_StringRef name,
                                             OTF2_Type type, OTF2_AttributeValue value) {
    *MUST_ADD(&stored_of(data)->context_properties) = (struct stored_pair){context, name};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_generator(void *data, OTF2_InterruptGeneratorRef id, OTF2_StringRef name,
                                      OTF2_InterruptGeneratorMode mode, OTF2_Base base, int64_t exponent,
                                      uint64_t period) {
    *MUST_ADD(&stored_of(data)->generators) = (struct stored_generator){
        id, name, mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME, base == OTF2_BASE_BINARY, exponent, period};
    return OTF2_CALLBACK_SUCCESS;
}

const char *stored_text(const struct stored_definitions *stored, uint32_t id) {
    uint32_t place = id_map_get(&stored->string_places, id);
    return place == NONE ? "" : stored->strings.items[place];
}

static void read_anchor(OTF2_Reader *reader, struct archive *archive) {
    struct definitions *definitions = &archive->trace.definitions;
    otf2_note(OTF2_Reader_GetChunkSize(reader, &archive->event_chunk_bytes, &archive->definition_chunk_bytes));
    otf2_note(OTF2_Reader_GetCreator(reader, &definitions->creator));
    if (definitions_are_spurs(definitions))
        otf2_note(OTF2_Reader_GetDescription(reader, &definitions->command));
    if (definitions->command && !*definitions->command) {
        free(definitions->command);
        definitions->command = NULL;
    }
    uint32_t count = 0;
    char **names = NULL;
    otf2_note(OTF2_Reader_GetPropertyNames(reader, &count, &names));
    for (uint32_t i = 0; names && i < count; i++)
        definitions->wall_clock_only |= strcmp(names[i], WALL_CLOCK_PROPERTY) == 0;
    free(names);
}

static void read_global_definitions(OTF2_Reader *reader, struct reading *reading) {
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = must(OTF2_GlobalDefReaderCallbacks_New());
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_node);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_communicator);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_inter_communicator);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(callbacks, on_member);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(callbacks, on_metric_class);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(callbacks, on_metric_instance);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(callbacks, on_window);
    OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback(callbacks, on_file);
    OTF2_GlobalDefReaderCallbacks_SetLocationPropertyCallback(callbacks, on_location_property);
    OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback(callbacks, on_line);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, on_context);
    OTF2_GlobalDefReaderCallbacks_SetCallingContextPropertyCallback(callbacks, on_context_property);
    OTF2_GlobalDefReaderCallbacks_SetInterruptGeneratorCallback(callbacks, on_generator);
    otf2_note(OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, reading));
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);

    /* A definition takes at least two bytes. The bound stops libotf2 if it goes round in a damaged file. */
    char *path = must_format("%s/%s.def", reading->archive->folder, reading->archive->name);
    uint64_t most = 0;
    struct error ignored;
    int descriptor = file_open(path, &most, &ignored);
    if (descriptor >= 0)
        close(descriptor);
    uint64_t count = 0;
    otf2_note(OTF2_Reader_ReadGlobalDefinitions(reader, definitions, most / 2, &count));
    if (count == most / 2)
        otf2_note(OTF2_ERROR_INTEGRITY_FAULT);
    free(path);
}

static bool is_chunk_size(uint64_t bytes) {
    return bytes >= OTF2_CHUNK_SIZE_MIN && bytes <= OTF2_CHUNK_SIZE_MAX;
}

bool stored_definitions_read(struct stored_definitions *stored, struct archive *archive, const char *anchor,
                             struct error *error) {
    *stored = (struct stored_definitions){0};
    otf2_begin_work();
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (reader) {
        otf2_note(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
        read_anchor(reader, archive);
        if (is_chunk_size(archive->event_chunk_bytes) && is_chunk_size(archive->definition_chunk_bytes))
            read_global_definitions(reader, &(struct reading){stored, archive});
        else
            otf2_note(OTF2_ERROR_INVALID_SIZE_GIVEN);
        OTF2_Reader_Close(reader);
    } else {
        otf2_note(OTF2_ERROR_INVALID_DATA);
    }
    if (otf2_went_well(error))
        return true;
    error_prefix(error, "cannot read the definitions of %s", anchor);
    error_advise(error, "The archive is damaged; copy it again from where it was recorded");
    return false;
}

void stored_definitions_free(struct stored_definitions *stored) {
    for (size_t i = 0; i < stored->strings.count; i++)
        free(stored->strings.items[i]);
    for (size_t i = 0; i < stored->groups.count; i++)
        free(stored->groups.items[i].members);
    void *lists[] = {stored->strings.items,
                     stored->processes.items,
                     stored->locations.items,
                     stored->regions.items,
                     stored->groups.items,
                     stored->world.members,
                     stored->communicators.items,
                     stored->members.items,
                     stored->attributes.items,
                     stored->metric_instances.items,
                     stored->resources.items,
                     stored->location_properties.items,
                     stored->lines.items,
                     stored->contexts.items,
                     stored->context_properties.items,
                     stored->generators.items};
    for (size_t i = 0; i < LENGTH(lists); i++)
        free(lists[i]);
    struct id_map *maps[] = {&stored->string_places, &stored->process_places, &stored->location_places,
                             &stored->group_places,  &stored->member_places,  &stored->node_names};
    for (size_t i = 0; i < LENGTH(maps); i++)
        id_map_free(maps[i]);
}
