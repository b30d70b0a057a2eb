/* Mailboxes between threads, and their letters between processes. */
#include "analyzer/exchange/mail.h"

#include <stdlib.h>

#include "analyzer/exchange/loans.h"
#include "analyzer/exchange/team.h"

void mail_init(struct mail *mail, size_t box_count) {
    *mail = (struct mail){PTHREAD_MUTEX_INITIALIZER, must_allocate(box_count, sizeof *mail->boxes), box_count};
}

void mail_post(struct mail *mail, size_t box, uint32_t sender, struct stream *stream) {
    if (!stream)
        return;
    stream_finish(stream);
    pthread_mutex_lock(&mail->lock);
    *MUST_ADD(&mail->boxes[box].letters) = (struct letter){sender, stream};
    pthread_mutex_unlock(&mail->lock);
}

void letter_send(struct wire *wire, size_t box, struct letter letter, uint64_t first, uint64_t count) {
    wire_number(wire, box);
    wire_number(wire, letter.sender);
    stream_send(wire, letter.stream, first, count);
}

void letters_end(struct wire *wire) {
    wire_number(wire, UINT64_MAX);
}

void letters_receive(struct mail *mail, struct spool *spool, struct wire *wire) {
    for (uint64_t box; (box = wire_number(wire, 0)) != UINT64_MAX;) {
        uint32_t sender = (uint32_t)wire_number(wire, 0);
        mail_post(mail, box, sender, stream_receive(wire, spool));
    }
}

void mail_forward(struct mail *mail, struct spool *spool, struct wire *wire) {
    if (!wire->sends) {
        letters_receive(mail, spool, wire);
        return;
    }
    struct share share = team_share(wire->peer, mail->box_count);
    for (size_t number = share.first; number < share.end; number++) {
        struct mailbox *box = &mail->boxes[number];
        for (size_t i = 0; i < box->letters.count; i++)
            letter_send(wire, number, box->letters.items[i], 0, box->letters.items[i].stream->count);
        mailbox_empty(box);
    }
    letters_end(wire);
}

struct mailbox mail_take(struct mail *mail, size_t box) {
    pthread_mutex_lock(&mail->lock);
    struct mailbox taken = mail->boxes[box];
    mail->boxes[box] = (struct mailbox){0};
    pthread_mutex_unlock(&mail->lock);
    return taken;
}

void mailbox_empty(struct mailbox *box) {
    for (size_t i = 0; i < box->letters.count; i++)
        stream_free(box->letters.items[i].stream);
    free(box->letters.items);
    *box = (struct mailbox){0};
}

void mail_free(struct mail *mail) {
    for (size_t i = 0; i < mail->box_count; i++)
        mailbox_empty(&mail->boxes[i]);
    free(mail->boxes);
}

struct stream *outbox_add(struct outbox *outbox, struct spool *spool, size_t box, size_t item_bytes) {
    struct stream *stream = stream_new(spool, item_bytes);
    must_succeed(map_put(&outbox->by_box, box, (uint32_t)outbox->drafts.count));
    *MUST_ADD(&outbox->drafts) = (struct draft){box, stream};
    return stream;
}

void outbox_post(struct outbox *outbox, struct mail *mail, uint32_t sender) {
    for (size_t i = 0; i < outbox->drafts.count; i++)
        mail_post(mail, outbox->drafts.items[i].box, sender, outbox->drafts.items[i].stream);
    free(outbox->drafts.items);
    map_free(&outbox->by_box);
    *outbox = (struct outbox){0};
}
