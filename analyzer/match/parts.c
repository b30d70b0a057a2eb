/* Once all workers know each sequence's length, each can work out all parts. */
#include "analyzer/match/parts.h"

#include <stdlib.h>

#include "analyzer/exchange/loans.h"

/* Shorter parts would cost more in letters than they spread. */
enum { SHORTEST_PART = 64 };

struct extent {
    uint64_t sequence, length;
};

struct dealing {
    struct post *post;
    VECTOR(struct extent) own; /* of the boxes that this worker's ranks have posted to */
    struct mail dealt;
};

static uint32_t part_count(const struct division *division) {
    return (uint32_t)earlier((division->length + SHORTEST_PART - 1) / SHORTEST_PART, team_size());
}

struct sequence_part part_of_worker(const struct post *post, size_t sequence, unsigned worker) {
    if (!post->divisions)
        return (struct sequence_part){(uint32_t)sequence, 0, UINT64_MAX};
    const struct division *division = &post->divisions[sequence];
    uint32_t count = part_count(division);
    uint32_t place = (uint32_t)((worker + sequence) % team_size());
    if (place >= count)
        return (struct sequence_part){0};
    uint64_t first = division->length * place / count;
    return (struct sequence_part){division->first_part + place, first, division->length * (place + 1) / count - first};
}

static void carry_lengths(void *shared, struct wire *wire) {
    const struct dealing *self = shared;
    for (size_t i = 0, count = wire_number(wire, self->own.count); i < count; i++) {
        struct extent extent = wire->sends ? self->own.items[i] : (struct extent){0};
        WIRE(wire, extent);
        struct division *division = &self->post->divisions[extent.sequence];
        division->length = later(division->length, extent.length);
    }
}

/* Without a wire, this worker keeps them. */
static void cut_letters(struct dealing *self, struct wire *wire) {
    struct post *post = self->post;
    for (size_t i = 0; i < self->own.count; i++) {
        size_t sequence = self->own.items[i].sequence;
        struct sequence_part part = part_of_worker(post, sequence, wire ? wire->peer : team_place());
        const struct mailbox *box = &post->collectives.boxes[sequence];
        for (size_t k = 0; part.count > 0 && k < box->letters.count; k++) {
            struct letter letter = box->letters.items[k];
            uint64_t count = earlier(part.count, letter.stream->count - earlier(part.first, letter.stream->count));
            if (count > 0 && wire) {
                letter_send(wire, sequence, letter, part.first, count);
            } else if (count > 0) {
                struct stream *kept = stream_new(&post->spool, sizeof(struct operation));
                stream_append_part(kept, letter.stream, part.first, count);
                mail_post(&self->dealt, sequence, letter.sender, kept);
            }
        }
    }
}

static void carry_letters(void *shared, struct wire *wire) {
    struct dealing *self = shared;
    if (wire->sends) {
        cut_letters(self, wire);
        letters_end(wire);
    } else {
        letters_receive(&self->dealt, &self->post->spool, wire);
    }
}

void parts_deal(struct post *post) {
    size_t count = post->collectives.box_count;
    struct dealing self = {.post = post};
    post->divisions = must_allocate(count + 1, sizeof *post->divisions);
    for (size_t sequence = 0; sequence < count; sequence++) {
        const struct mailbox *box = &post->collectives.boxes[sequence];
        uint64_t *length = &post->divisions[sequence].length;
        for (size_t i = 0; i < box->letters.count; i++)
            *length = later(*length, box->letters.items[i].stream->count);
        if (*length > 0)
            *MUST_ADD(&self.own) = (struct extent){sequence, *length};
    }
    team_trade(carry_lengths, &self);
    for (struct division *division = post->divisions; division < post->divisions + count; division++)
        division[1].first_part = division->first_part + part_count(division);

    mail_init(&self.dealt, count);
    team_trade(carry_letters, &self);
    cut_letters(&self, NULL);
    mail_free(&post->collectives);
    post->collectives.boxes = self.dealt.boxes;
    free(self.own.items);
}

struct lending {
    struct post *post;
    struct stream **junctions; /* by part */
};

static void carry_junctions(void *shared, struct wire *wire) {
    const struct lending *self = shared;
    struct post *post = self->post;
    for (size_t sequence = 0; sequence < post->collectives.box_count; sequence++) {
        struct sequence_part part = part_of_worker(post, sequence, wire->sends ? team_place() : wire->peer);
        if (part.count > 0)
            wire_loan(wire, &post->spool, wire->sends ? &post->junctions[sequence] : &self->junctions[part.number]);
    }
}

struct stream **parts_lend_junctions(struct post *post) {
    size_t count = post->divisions[post->collectives.box_count].first_part;
    struct lending self = {post, team_place() == LEADER ? must_allocate(count, sizeof(struct stream *)) : NULL};
    team_gather(carry_junctions, &self);
    for (size_t sequence = 0; self.junctions && sequence < post->collectives.box_count; sequence++) {
        if (post->junctions[sequence])
            self.junctions[part_of_worker(post, sequence, LEADER).number] = post->junctions[sequence];
        post->junctions[sequence] = NULL;
    }
    return self.junctions;
}

void parts_join_junctions(struct post *post, struct stream **junctions) {
    post->first_joints = must_allocate(post->divisions[post->collectives.box_count].first_part, sizeof(struct need));
    for (uint32_t sequence = 0; sequence < post->collectives.box_count; sequence++) {
        struct stream *whole = NULL;
        for (uint32_t part = post->divisions[sequence].first_part; part < post->divisions[sequence + 1].first_part;
             part++) {
            if (!junctions[part])
                continue;
            whole = whole ? whole : stream_new(&post->spool, sizeof(struct joint));
            post->first_joints[part] = (struct need){sequence, (uint32_t)whole->count};
            stream_append_part(whole, junctions[part], 0, earlier(junctions[part]->count, NONE - whole->count));
            stream_free(junctions[part]);
        }
        if (whole)
            stream_finish(whole);
        post->junctions[sequence] = whole;
    }
    free(junctions);
}
