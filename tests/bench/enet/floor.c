/* The least work found for the unreliable plaza on ENet. It reads in batches, packs a map's tick once, and gives each
 * member one segmented send. It acknowledges, but never resends, pings, times out or checks what it is sent.
 *
 *     floor MAPS */

#define _GNU_SOURCE
#include "plaza.h"

#include <enet/enet.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <string.h>

enum { PEERS_MAX = ENET_PROTOCOL_MAXIMUM_PEER_ID, BATCH = 64, MTU = 1392, SEGMENTS_MAX = 40, PHASES = 10 };
enum { HEADER_BYTES = sizeof(ENetProtocolHeader), UNRELIABLE_BYTES = sizeof(ENetProtocolSendUnreliable) };

typedef struct {
    struct sockaddr_in address;
    struct Map *map;
} Peer;

/* Every client is peer 0 to itself, and a map's members share one counter, so they can be sent the same bytes. */
typedef struct Map {
    Peer *members[PEERS_MAX];
    int member_count;
    uint16_t counter;
    size_t bytes, segment_bytes;
    uint8_t datagrams[SEGMENTS_MAX * MTU];
} Map;

static int udp;
static Peer peers[PEERS_MAX];
static Map *maps;
static unsigned map_count, peer_count;

static struct mmsghdr sends[BATCH];
static struct iovec send_parts[BATCH];
static uint8_t replies[BATCH][MTU];
static int send_count;

static void flush(void) {
    for (int done = 0, count; done < send_count; done += count)
        REQUIRE((count = sendmmsg(udp, sends + done, send_count - done, 0)) > 0, "cannot send");
    send_count = 0;
}

static void queue(Peer *to, void *data, size_t bytes, struct cmsghdr *control) {
    send_parts[send_count] = (struct iovec){data, bytes};
    sends[send_count].msg_hdr = (struct msghdr){
        &to->address, sizeof to->address, &send_parts[send_count], 1, control, control ? control->cmsg_len : 0, 0};
    if (++send_count == BATCH) flush();
}

static uint8_t *put(uint8_t *at, const void *data, size_t bytes) { return mempcpy(at, data, bytes); }

static uint8_t *put_header(uint8_t *at) {
    return put(at, &(ENetProtocolHeader){htons(ENET_PROTOCOL_HEADER_FLAG_SENT_TIME), 0}, HEADER_BYTES);
}

static uint8_t *put_reply(uint8_t *at, const Peer *from, const uint8_t *request, size_t field_bytes) {
    at = put(at, (uint8_t[]){0, REPLY + request[1]}, OPCODE_BYTES);
    put_int(at, from - peers);
    return put(at + 4, request + OPCODE_BYTES, field_bytes);
}

/* The terms are the client's own. */
static uint8_t *verify(uint8_t *at, const Peer *peer, const ENetProtocol *connect) {
    ENetProtocolVerifyConnect terms = connect->verifyConnect;
    terms.header.command = ENET_PROTOCOL_COMMAND_VERIFY_CONNECT;
    terms.outgoingPeerID = htons(peer - peers);
    terms.incomingSessionID = terms.outgoingSessionID = 0;
    return put(at, &terms, sizeof terms);
}

static uint8_t *welcome(uint8_t *at, Peer *peer, const uint8_t *login) {
    Map *map = peer->map = &maps[get_int(login + OPCODE_BYTES) % map_count];
    map->members[map->member_count++] = peer;
    const ENetProtocolSendReliable command = {{ENET_PROTOCOL_COMMAND_SEND_RELIABLE, RELIABLE_CHANNEL, htons(1)},
                                              htons(REPLY_HEADER_BYTES + 4)};
    return put_reply(put(at, &command, sizeof command), peer, login, 4);
}

/* The messages are all of one size, so full datagrams are too. */
static void emote(const Peer *peer, const uint8_t *message, size_t field_bytes) {
    Map *map = peer->map;
    const size_t bytes = UNRELIABLE_BYTES + REPLY_HEADER_BYTES + field_bytes;
    REQUIRE(map->bytes + MTU <= sizeof map->datagrams, "too much was said in one tick");
    REQUIRE(++map->counter, "a map has carried 65,535 messages, which is the floor's limit; use fewer --secs");
    map->segment_bytes = MTU - (MTU - HEADER_BYTES) % bytes;
    uint8_t *at = map->datagrams + map->bytes;
    if (map->bytes % map->segment_bytes == 0) at = put_header(at);
    const ENetProtocolSendUnreliable command = {{ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE, DROPPABLE_CHANNEL, 0},
                                                htons(map->counter), htons(bytes - UNRELIABLE_BYTES)};
    map->bytes = put_reply(put(at, &command, sizeof command), peer, message, field_bytes) - map->datagrams;
}

static void handle(const uint8_t *in, size_t bytes, const struct sockaddr_in *from) {
    const ENetProtocolHeader *header = (const void *)in;
    const unsigned id = ntohs(header->peerID) & PEERS_MAX;
    REQUIRE(id < PEERS_MAX || peer_count < PEERS_MAX, "too many peers");
    Peer *peer = &peers[id < PEERS_MAX ? id : peer_count++];
    peer->address = *from;
    uint8_t *const reply = replies[send_count], *out = put_header(reply);
    const bool timed = ntohs(header->peerID) & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME;
    for (const uint8_t *at = in + (timed ? HEADER_BYTES : 2); at < in + bytes;) {
        const ENetProtocol *command = (const void *)at;
        const int type = command->header.command & ENET_PROTOCOL_COMMAND_MASK;
        const uint8_t *data = at += enet_protocol_command_size(type);
        if (type == ENET_PROTOCOL_COMMAND_CONNECT) {
            out = verify(out, peer, command);
            break;
        } else if (type == ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE) {
            at += ntohs(command->sendUnreliable.dataLength);
            emote(peer, data, at - data - OPCODE_BYTES);
        } else if (type == ENET_PROTOCOL_COMMAND_SEND_RELIABLE) {
            at += ntohs(command->sendReliable.dataLength);
            if (!peer->map) out = welcome(out, peer, data);
        }
        if (!(command->header.command & ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE)) continue;
        ENetProtocolAcknowledge ack = {command->header, command->header.reliableSequenceNumber, header->sentTime};
        ack.header.command = ENET_PROTOCOL_COMMAND_ACKNOWLEDGE;
        out = put(out, &ack, sizeof ack);
    }
    if (out > reply + HEADER_BYTES) queue(peer, reply, out - reply, NULL);
}

static void receive(void) {
    static uint8_t datagrams[BATCH][MTU];
    static struct sockaddr_in senders[BATCH];
    struct iovec parts[BATCH];
    struct mmsghdr reads[BATCH];
    for (int n = 0; n < BATCH; n++) {
        parts[n] = (struct iovec){datagrams[n], MTU};
        reads[n].msg_hdr = (struct msghdr){&senders[n], sizeof *senders, &parts[n], 1, NULL, 0, 0};
    }
    for (int count = BATCH; count == BATCH;) {
        count = recvmmsg(udp, reads, BATCH, MSG_DONTWAIT, NULL);
        for (int n = 0; n < count; n++) handle(datagrams[n], reads[n].msg_len, &senders[n]);
    }
    flush();
}

static void broadcast(Map *map) {
    /* The second is room for the first's data. */
    struct cmsghdr control[2] = {{CMSG_LEN(sizeof(uint16_t)), SOL_UDP, UDP_SEGMENT}};
    const uint16_t segment_bytes = map->segment_bytes;
    put(CMSG_DATA(control), &segment_bytes, sizeof segment_bytes);
    for (int n = 0; n < map->member_count && map->bytes; n++)
        queue(map->members[n], map->datagrams, map->bytes, map->bytes > map->segment_bytes ? control : NULL);
    flush();
    map->bytes = 0;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 && (map_count = atoi(argv[1])) > 0, "the one argument is the number of maps, at least 1");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    udp = socket(AF_INET, SOCK_DGRAM, 0);
    maps = calloc(map_count, sizeof *maps);
    REQUIRE(maps && bind(udp, (struct sockaddr *)&address, sizeof address) == 0, "cannot listen");
    setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    getsockname(udp, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    print_address(ntohs(address.sin_port));
    for (enet_uint32 due = enet_time_get(), phase = 0;; nap(NAP_MICROS)) {
        receive();
        for (; enet_time_get() >= due; due += TICK_MILLIS / PHASES, phase = (phase + 1) % PHASES)
            for (unsigned map = phase; map < map_count; map += PHASES) broadcast(&maps[map]);
    }
}
