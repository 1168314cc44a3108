/* The plaza on libenet: one packet for each message, shared among its recipients and sent once a tick.
 *
 *     libenet MAPS */

#include "plaza.h"

#include <enet/enet.h>
#include <string.h>

enum { PEERS_MAX = ENET_PROTOCOL_MAXIMUM_PEER_ID, SAID_MAX = 20000, READS_MAX = 256 };

typedef struct {
    ENetPeer *members[PEERS_MAX];
    int member_count;
    ENetPacket *said[SAID_MAX];
    int said_count;
} Map;

static Map *maps;
static unsigned map_count;

static void handle(ENetPeer *peer, const ENetPacket *in) {
    const int opcode = in->data[1];
    const size_t field_bytes = opcode == LOGIN ? 4 : in->dataLength - OPCODE_BYTES;
    ENetPacket *out = enet_packet_create(NULL, REPLY_HEADER_BYTES + field_bytes, in->flags & ENET_PACKET_FLAG_RELIABLE);
    out->data[0] = 0;
    out->data[1] = REPLY + opcode;
    put_int(out->data + OPCODE_BYTES, peer->incomingPeerID);
    memcpy(out->data + REPLY_HEADER_BYTES, in->data + OPCODE_BYTES, field_bytes);
    if (opcode == LOGIN) {
        Map *map = peer->data = &maps[get_int(in->data + OPCODE_BYTES) % map_count];
        map->members[map->member_count++] = peer;
        enet_peer_send(peer, RELIABLE_CHANNEL, out);
    } else {
        Map *map = peer->data;
        REQUIRE(map->said_count < SAID_MAX, "more than %d messages in one tick", SAID_MAX);
        map->said[map->said_count++] = out;
    }
}

/* A call reads only so many datagrams, and gives no event if all were acknowledgements. More may then be waiting. */
static void receive(ENetHost *host) {
    for (;;) {
        const enet_uint32 before = host->totalReceivedPackets;
        ENetEvent event;
        if (enet_host_service(host, &event, 0) <= 0 && host->totalReceivedPackets - before < READS_MAX) return;
        if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;
        handle(event.peer, event.packet);
        enet_packet_destroy(event.packet);
    }
}

static void broadcast(Map *map) {
    for (int member = 0; member < map->member_count; member++) {
        for (int n = 0; n < map->said_count; n++) {
            const int reliable = map->said[n]->flags & ENET_PACKET_FLAG_RELIABLE;
            enet_peer_send(map->members[member], reliable ? RELIABLE_CHANNEL : DROPPABLE_CHANNEL, map->said[n]);
        }
    }
    map->said_count = 0;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 && (map_count = atoi(argv[1])) > 0, "the one argument is the number of maps, at least 1");
    const ENetAddress address = {ENET_HOST_TO_NET_32(0x7F000001), 0};
    ENetHost *host = enet_host_create(&address, PEERS_MAX, CHANNELS, 0, 0);
    maps = calloc(map_count, sizeof *maps);
    REQUIRE(host && maps, "cannot make the host");
    enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, SOCKET_BUFFER_BYTES);
    print_address(host->address.port);
    for (enet_uint32 due = enet_time_get() + TICK_MILLIS;;) {
        /* Napping between polls spares libenet its scan of every peer for each datagram. */
        nap(NAP_MICROS);
        receive(host);
        if (enet_time_get() < due) continue;
        due += TICK_MILLIS;
        for (unsigned map = 0; map < map_count; map++) broadcast(&maps[map]);
        enet_host_flush(host);
    }
}
