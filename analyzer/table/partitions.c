/* Lists of parts, and all that passes between processes. Those are one build of spur, so rows travel as they are. */
#include "analyzer/table/partitions.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

enum { LEADER = 0, PACKET_BYTES = 1 << 18, LONG_SLICE_BLOCKS = 4 };

static struct {
    const struct transport *transport;
    unsigned place, size, joined_size;
    /* The bytes that go to one peer or come from it. */
    unsigned peer;
    bool sends;
    size_t at, filled;
    uint8_t packet[PACKET_BYTES];
} team;

void team_join(const struct transport *transport, unsigned place, unsigned size) {
    team.transport = transport;
    team.place = place;
    team.size = team.joined_size = size;
}

void team_work_alone(bool alone) {
    team.size = alone ? 1 : team.joined_size;
}

unsigned team_size(void) {
    return team.size ? team.size : 1;
}

unsigned team_place(void) {
    return team.place;
}

static struct share share_of(unsigned place, size_t count) {
    return (struct share){count * place / team_size(), count * (place + 1) / team_size()};
}

struct share team_share(size_t count) {
    return share_of(team.place, count);
}

static void begin_talk(unsigned peer, bool sends) {
    team.peer = peer;
    team.sends = sends;
    team.at = 0;
    team.filled = sends ? PACKET_BYTES : 0;
}

static void pass_packet(void) {
    if (team.sends)
        team.transport->send(team.peer, team.packet, team.at);
    else
        team.filled = team.transport->receive(team.peer, team.packet, PACKET_BYTES);
    team.at = 0;
}

/* Sends the bytes, or overwrites them with what was sent. */
static void pass(void *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step, team.at += step) {
        if (team.at == team.filled)
            pass_packet();
        step = earlier(size - done, team.filled - team.at);
        if (team.sends)
            memcpy(team.packet + team.at, (uint8_t *)bytes + done, step);
        else
            memcpy((uint8_t *)bytes + done, team.packet + team.at, step);
    }
}

static void end_talk(void) {
    if (team.sends && team.at > 0)
        pass_packet();
}

static void talk(unsigned peer, bool sends, void *bytes, size_t size) {
    begin_talk(peer, sends);
    pass(bytes, size);
    end_talk();
}

void team_broadcast(void *bytes, size_t size) {
    if (!team_leads())
        talk((team.place - 1) / 2, false, bytes, size);
    for (unsigned child = 2 * team.place + 1; child <= 2 * team.place + 2 && child < team.size; child++)
        talk(child, true, bytes, size);
}

void team_fill(void *items, size_t item_bytes, struct share share) {
    size_t end = share.end;
    for (unsigned peer = 1; peer < team.size; peer++) {
        if (!team_leads() && peer != team.place)
            continue;
        begin_talk(team_leads() ? peer : LEADER, !team_leads());
        pass(&share, sizeof share);
        pass((uint8_t *)items + share.first * item_bytes, (share.end - share.first) * item_bytes);
        end_talk();
        end = later(end, share.end);
    }
    team_broadcast(&end, sizeof end);
    team_broadcast(items, end * item_bytes);
}

void team_join_vectors(void *items_address, size_t *count, size_t *capacity, size_t item_bytes) {
    if (team_size() == 1)
        return;
    size_t *counts = must_allocate(team.size, sizeof *counts);
    counts[team.place] = *count;
    team_fill(counts, sizeof *counts, (struct share){team.place, team.place + 1});
    size_t first = 0;
    size_t total = 0;
    for (unsigned place = 0; place < team.size; total += counts[place++])
        first = place == team.place ? total : first;
    free(counts);
    must_succeed(vector_grow(items_address, capacity, total + 1, item_bytes));
    uint8_t *items = *(uint8_t **)items_address;
    memmove(items + first * item_bytes, items, *count * item_bytes);
    team_fill(items, item_bytes, (struct share){first, first + *count});
    *count = total;
}

bool team_agree(bool good, struct error *error) {
    VECTOR(struct error) errors = {0};
    if (team_size() == 1)
        return good;
    if (!good)
        *MUST_ADD(&errors) = *error;
    TEAM_JOIN_VECTORS(&errors);
    if (errors.count > 0)
        *error = errors.items[0];
    free(errors.items);
    return errors.count == 0;
}

struct shifted_work {
    struct work work;
    size_t first;
    struct store *store;
};

static bool run_shifted(void *shared, size_t task, struct error *error) {
    const struct shifted_work *self = shared;
    return self->work.run(self->work.shared, self->first + task, error) &&
           (!self->store || store_is_sound(self->store, error));
}

static bool collect_shifted(void *shared, size_t task, struct error *error) {
    const struct shifted_work *self = shared;
    return self->work.collect(self->work.shared, self->first + task, error);
}

bool team_run(struct work work, unsigned jobs, struct store *store, struct error *error) {
    struct share share = team_share(work.task_count);
    struct work own = {share.end - share.first, &(struct shifted_work){work, share.first, store}, run_shifted,
                       work.collect ? collect_shifted : NULL, work.doing};
    return team_agree((!store || store_is_sound(store, error)) && workers_run(&own, jobs, error), error);
}

struct part_list {
    struct part part;
    struct part_list *next;
};

void partitions_init(struct partitions *partitions, size_t count) {
    *partitions = (struct partitions){must_allocate(count, sizeof(struct part_list *)), count};
}

void partitions_add(struct partitions *partitions, size_t partition, uint64_t key, struct slice slice) {
    if (slice.count == 0) {
        stream_free(slice.stream);
        return;
    }
    struct part_list **head = &partitions->lists[partition];
    struct part_list *item = must(malloc(sizeof *item));
    *item = (struct part_list){{key, slice}, __atomic_load_n(head, __ATOMIC_RELAXED)};
    while (!__atomic_compare_exchange_n(head, &item->next, item, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
}

static int compare_parts(const void *left, const void *right) {
    return COMPARE(((const struct part *)left)->key, ((const struct part *)right)->key);
}

static struct parts take_unsorted(struct partitions *partitions, size_t partition) {
    struct parts parts = {0};
    struct part_list *item = __atomic_exchange_n(&partitions->lists[partition], NULL, __ATOMIC_ACQUIRE);
    for (struct part_list *next; item; item = next) {
        *MUST_ADD(&parts.list) = item->part;
        next = item->next;
        free(item);
    }
    return parts;
}

struct parts partitions_take(struct partitions *partitions, size_t partition) {
    struct parts parts = take_unsorted(partitions, partition);
    sort_items(parts.list.items, parts.list.count, sizeof(struct part), compare_parts);
    return parts;
}

void parts_free(struct parts *parts) {
    for (size_t i = 0; i < parts->list.count; i++)
        stream_free(parts->list.items[i].slice.stream);
    free(parts->list.items);
    *parts = (struct parts){0};
}

struct slice parts_find(const struct parts *parts, uint64_t key) {
    const struct part *part = parts->list.count == 0 ? NULL
                                                     : bsearch(&(struct part){.key = key}, parts->list.items,
                                                               parts->list.count, sizeof *part, compare_parts);
    return part ? part->slice : (struct slice){0};
}

/* Comes before a part's rows. One without rows ends them all. */
struct part_head {
    uint64_t partition, key, row_count;
    uint32_t row_bytes, extra_rows; /* the latter come before the slice, so that both ends have the same blocks */
};

/* Each run of rows has its size before it, which is negative for a block that is still packed. */
static void send_part(size_t partition, const struct part *part) {
    struct stream *stream = part->slice.stream;
    bool is_long = part->slice.count >= (uint64_t)LONG_SLICE_BLOCKS * stream->block_rows;
    uint32_t extra_rows = is_long ? part->slice.first % stream->block_rows : 0;
    struct reader reader = {.slice = {stream, part->slice.first - extra_rows, part->slice.count + extra_rows}};
    pass(&(struct part_head){partition, part->key, reader.slice.count, stream->row_bytes, extra_rows},
         sizeof(struct part_head));
    for (uint64_t done = 0, step; done < reader.slice.count; done += step) {
        uint64_t index = reader.slice.first + done;
        struct block block = stream->blocks.items[index / stream->block_rows];
        uint8_t packed[MOST_PACKED_BYTES];
        step = earlier(stream->block_rows - index % stream->block_rows, reader.slice.count - done);
        bool is_packed = is_long && step == stream->block_rows && !block.memory;
        size_t size = is_packed ? store_read_packed(stream->store, block, packed) : step * stream->row_bytes;
        pass(&(int32_t){is_packed ? -(int32_t)size : (int32_t)size}, sizeof(int32_t));
        pass(is_packed ? packed : (void *)reader_row(&reader, done, stream->row_bytes), size);
    }
    reader_close(&reader);
}

static void send_parts(struct partitions *partitions, struct share share, unsigned peer) {
    begin_talk(peer, true);
    for (size_t partition = share.first; partition < share.end; partition++) {
        struct parts parts = take_unsorted(partitions, partition);
        for (size_t i = 0; i < parts.list.count; i++)
            send_part(partition, &parts.list.items[i]);
        parts_free(&parts);
    }
    pass(&(struct part_head){0}, sizeof(struct part_head));
    end_talk();
}

static void receive_parts(struct partitions *partitions, struct store *store, unsigned peer) {
    struct part_head head = {0};
    uint8_t bytes[MOST_PACKED_BYTES];
    begin_talk(peer, false);
    for (pass(&head, sizeof head); head.row_count > 0; pass(&head, sizeof head)) {
        struct stream *stream = stream_new(store, head.row_bytes);
        for (int32_t size = 0; stream->count < head.row_count;) {
            pass(&size, sizeof size);
            pass(bytes, (size_t)abs(size));
            if (size < 0)
                stream_add_block(stream, store_put_packed(store, bytes, (size_t)-size, head.row_bytes));
            else
                stream_write(stream, bytes, (size_t)size);
        }
        stream_finish(stream);
        partitions_add(partitions, head.partition, head.key,
                       (struct slice){stream, head.extra_rows, head.row_count - head.extra_rows});
    }
}

/* In each round, those two are a pair whose places add up to its number. */
void partitions_exchange(struct partitions *partitions, struct store *store) {
    for (unsigned round = 0; round < team.size; round++) {
        unsigned peer = (round + team.size - team.place) % team.size;
        if (team.place < peer)
            send_parts(partitions, share_of(peer, partitions->count), peer);
        if (team.place != peer)
            receive_parts(partitions, store, peer);
        if (team.place > peer)
            send_parts(partitions, share_of(peer, partitions->count), peer);
    }
}

void partitions_gather(struct partitions *partitions, struct store *store) {
    if (!team_leads())
        send_parts(partitions, (struct share){0, partitions->count}, LEADER);
    for (unsigned peer = 1; team_leads() && peer < team.size; peer++)
        receive_parts(partitions, store, peer);
}

void partitions_free(struct partitions *partitions) {
    for (size_t i = 0; i < partitions->count; i++) {
        struct parts parts = take_unsorted(partitions, i);
        parts_free(&parts);
    }
    free(partitions->lists);
    *partitions = (struct partitions){0};
}
