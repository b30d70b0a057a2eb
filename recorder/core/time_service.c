/* Both ends of the exchange. */
#include "recorder/core/time_service.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "recorder/core/session.h"
#include "recorder/core/threads.h"

enum { EXCHANGES = 32, PATIENCE_MS = 1000, RESEND_MS = 50, IDLE_NS = 1000000000, IPV4_OFFSET_BYTES = 12 };

/* An answer is the request with the server's time filled in. So it stands for itself, however late it comes. */
struct packet {
    uint64_t token, address_index;
    uint64_t asked_ticks, answered_ticks;
};

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

struct endpoint {
    struct kept_descriptor descriptor;
    sa_family_t family;
};

static struct endpoint server = {.descriptor.number = -1};
static uint64_t server_token;

/* One socket serves both families, unless the host has no IPv6. */
static bool open_endpoint(struct endpoint *endpoint) {
    const int type = SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    int descriptor = SPURS_OPEN(&session.openings, socket(AF_INET6, type, 0));
    endpoint->family = descriptor >= 0 ? AF_INET6 : AF_INET;
    if (descriptor >= 0)
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    else
        descriptor = SPURS_OPEN(&session.openings, socket(AF_INET, type, 0));
    return descriptor >= 0 && descriptor_keep(&endpoint->descriptor, descriptor);
}

static void close_endpoint(struct endpoint *endpoint) {
    if (descriptor_is_ours(&endpoint->descriptor))
        close(endpoint->descriptor.number);
    endpoint->descriptor.number = -1;
}

static bool await_packet(const struct endpoint *endpoint, int timeout_ms) {
    return poll(&(struct pollfd){.fd = endpoint->descriptor.number, .events = POLLIN}, 1, timeout_ms) > 0;
}

static bool is_needed(void) {
    pthread_mutex_lock(&session.lock);
    bool needed = session.state == SESSION_RECORDING && threads_are_alive();
    pthread_mutex_unlock(&session.lock);
    return needed;
}

static uint64_t serve(void) {
    bool is_asked = await_packet(&server, 0);
    if ((!is_asked && !is_needed()) || !descriptor_is_ours(&server.descriptor)) {
        close_endpoint(&server);
        return HELPER_DONE;
    }
    struct packet packet;
    union address sender;
    socklen_t sender_bytes = sizeof sender;
    if (recvfrom(server.descriptor.number, &packet, sizeof packet, MSG_DONTWAIT | MSG_TRUNC, &sender.any,
                 &sender_bytes) == (ssize_t)sizeof packet &&
        packet.token == server_token && packet.answered_ticks == 0) {
        packet.answered_ticks = clock_ticks(session.use_counter);
        sendto(server.descriptor.number, &packet, sizeof packet, MSG_DONTWAIT | MSG_NOSIGNAL, &sender.any,
               sender_bytes);
    }
    return is_asked ? 0 : IDLE_NS;
}

static void list_addresses(struct time_contact *contact) {
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *at = interfaces; at && contact->address_count < TIME_MAX_ADDRESSES; at = at->ifa_next) {
        if (!at->ifa_addr || !(at->ifa_flags & IFF_UP) || (at->ifa_flags & IFF_LOOPBACK))
            continue;
        struct in6_addr address = {.s6_addr = {[IPV4_OFFSET_BYTES - 2] = 0xFF, 0xFF}};
        if (at->ifa_addr->sa_family == AF_INET)
            memcpy(address.s6_addr + IPV4_OFFSET_BYTES, &((const struct sockaddr_in *)at->ifa_addr)->sin_addr,
                   sizeof(struct in_addr));
        else if (at->ifa_addr->sa_family == AF_INET6)
            address = ((const struct sockaddr_in6 *)at->ifa_addr)->sin6_addr;
        else
            continue;
        /* A link-local address means nothing without the asking host's name for the link. */
        if (!IN6_IS_ADDR_LINKLOCAL(&address))
            contact->addresses[contact->address_count++] = address;
    }
    freeifaddrs(interfaces);
}

bool time_service_start(struct time_contact *contact) {
    static struct helper answerer = {.work = serve};
    if (getrandom(&server_token, sizeof server_token, GRND_NONBLOCK) != (ssize_t)sizeof server_token ||
        !open_endpoint(&server))
        return false;
    union address own = {.six = {.sin6_family = server.family}};
    socklen_t own_bytes = sizeof own;
    if (bind(server.descriptor.number, &own.any, own_bytes) != 0 ||
        getsockname(server.descriptor.number, &own.any, &own_bytes) != 0 ||
        !helper_watch(&answerer, server.descriptor.number) || !helper_start(&answerer, IDLE_NS)) {
        close_endpoint(&server);
        return false;
    }
    contact->token = server_token;
    contact->port = ntohs(own.any.sa_family == AF_INET ? own.four.sin_port : own.six.sin6_port);
    list_addresses(contact);
    return true;
}

void time_service_forget(void) {
    close_endpoint(&server);
}

static bool send_request(const struct endpoint *client, const struct time_contact *contact, uint64_t index) {
    const struct in6_addr *address = &contact->addresses[index];
    uint16_t port = htons((uint16_t)contact->port);
    union address to = {.six = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *address}};
    if (client->family == AF_INET) {
        if (!IN6_IS_ADDR_V4MAPPED(address))
            return false;
        to.four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
        memcpy(&to.four.sin_addr, address->s6_addr + IPV4_OFFSET_BYTES, sizeof to.four.sin_addr);
    }
    struct packet packet = {contact->token, index, clock_ticks(session.use_counter), 0};
    return sendto(client->descriptor.number, &packet, sizeof packet, MSG_DONTWAIT | MSG_NOSIGNAL, &to.any, sizeof to) >
           0;
}

bool time_service_ask(const struct time_contact *contact, struct clock_offset_numbers *offset) {
    struct endpoint client;
    if (contact->address_count > TIME_MAX_ADDRESSES || !open_endpoint(&client))
        return false;
    *offset = (struct clock_offset_numbers){.reference_domain = contact->clock_domain, .round_trip_ticks = UINT64_MAX};
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * UINT64_C(1000000);
    uint64_t best_index = 0;
    int answers = 0;
    while (answers < EXCHANGES && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        /* Nobody knows which of the server's networks this host is on, so all are tried until one answers. An answer
         * that is waiting already is taken first, or each later one would queue behind it. */
        bool expecting = await_packet(&client, 0);
        if (!expecting)
            for (uint64_t index = 0; index < contact->address_count; index++)
                if (answers == 0 || index == best_index)
                    expecting |= send_request(&client, contact, index);
        if (!expecting)
            break;
        struct packet packet;
        if (!await_packet(&client, RESEND_MS) ||
            recv(client.descriptor.number, &packet, sizeof packet, MSG_DONTWAIT | MSG_TRUNC) != (ssize_t)sizeof packet)
            continue;
        uint64_t round_trip_ticks = clock_ticks(session.use_counter) - packet.asked_ticks;
        if (packet.token != contact->token || packet.answered_ticks == 0)
            continue;
        answers++;
        if (round_trip_ticks < offset->round_trip_ticks) {
            offset->own_ticks = packet.asked_ticks + round_trip_ticks / 2;
            offset->reference_ticks = packet.answered_ticks;
            offset->round_trip_ticks = round_trip_ticks;
            best_index = packet.address_index;
        }
    }
    close_endpoint(&client);
    return answers > 0;
}
