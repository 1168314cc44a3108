#include "probe.h"

#include <string.h>

enum { PATIENCE_MILLIS = 90000 };

ENetHost *host;
ENetPeer *peer;
Stream streams[LANES][KINDS];
unsigned held;

ENetEvent next_event(unsigned millis) {
    ENetEvent event;
    REQUIRE(enet_time_get() < PATIENCE_MILLIS, "gave up waiting");
    REQUIRE(enet_host_service(host, &event, millis) >= 0, "libenet refused a datagram");
    return event;
}

void connect_to(enet_uint16 port, size_t channels) {
    const ENetAddress address = {ENET_HOST_TO_NET_32(0x7F000001), port};
    peer = enet_host_connect(host, &address, channels, 0);
    ENetEventType type;
    while ((type = next_event(10).type) == ENET_EVENT_TYPE_NONE) {}
    REQUIRE(type == ENET_EVENT_TYPE_CONNECT, "could not connect");
}

static void release(ENetPacket *packet) {
    (void)packet;
    held--;
}

void send_packet(enet_uint8 channel, enet_uint32 flags, const void *data, size_t bytes) {
    ENetPacket *packet = enet_packet_create(data, bytes, flags);
    packet->freeCallback = release;
    held++;
    REQUIRE(enet_peer_send(peer, channel, packet) == 0, "cannot send on channel %d", channel);
}

static const enet_uint8 *message(int lane, int kind, unsigned index, size_t bytes) {
    static enet_uint8 data[1 << 16];
    memcpy(data, (enet_uint8[]){kind, lane, index >> 24, index >> 16, index >> 8, index}, HEADER_BYTES);
    for (size_t at = HEADER_BYTES; at < bytes; at++) data[at] = (index + at) % 251;
    return data;
}

static enet_uint8 channel_of(int lane, int kind) {
    const int first = 2u * lane + 1 < peer->channelCount ? 2 * lane : 0;
    return first + (kind != RELIABLE);
}

static enet_uint32 flags_of(int kind, size_t bytes) {
    if (kind == UNRELIABLE) return bytes >= FRAGMENTED_BYTES ? ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT : 0;
    return kind == RELIABLE ? ENET_PACKET_FLAG_RELIABLE : ENET_PACKET_FLAG_UNSEQUENCED;
}

void send_message(int lane, int kind, size_t bytes) {
    Stream *stream = &streams[lane][kind];
    REQUIRE(stream->sent < MESSAGES_MAX, "too many messages");
    stream->bytes[stream->sent] = bytes;
    send_packet(channel_of(lane, kind), flags_of(kind, bytes), message(lane, kind, stream->sent++, bytes), bytes);
}

static void check(enet_uint8 channel, const ENetPacket *packet) {
    const enet_uint8 *data = packet->data;
    const size_t bytes = packet->dataLength;
    REQUIRE(bytes >= HEADER_BYTES && data[0] < KINDS && data[1] < LANES, "a packet has no header");
    const int kind = data[0], lane = data[1];
    const unsigned index = (unsigned)data[2] << 24 | data[3] << 16 | data[4] << 8 | data[5];
    Stream *stream = &streams[lane][kind];
    const bool promoted = kind == UNRELIABLE && packet->flags == ENET_PACKET_FLAG_RELIABLE;
    const char *fault = NULL;
    if (index >= stream->sent || bytes != stream->bytes[index]) fault = "was never sent";
    else if (memcmp(data, message(lane, kind, index, bytes), bytes) != 0) fault = "has changed";
    else if (channel != channel_of(lane, kind)) fault = "came on another channel";
    else if (promoted ? stream->sent < 0xFFFF : packet->flags != flags_of(kind, bytes)) fault = "came as another kind";
    else if (stream->seen[index]) fault = "came twice";
    else if (kind == RELIABLE && index != stream->following) fault = "came out of its turn";
    else if (kind == UNRELIABLE && index < stream->following) fault = "came behind a later one";
    REQUIRE(!fault, "message %u of kind %d in lane %d %s", index, kind, lane, fault);
    stream->seen[index] = true;
    stream->following = index + 1;
    stream->received++;
    stream->fragmented += bytes >= FRAGMENTED_BYTES;
    stream->promoted += promoted;
}

void receive_for(unsigned millis) {
    for (const enet_uint32 end = enet_time_get() + millis; enet_time_get() < end;) {
        const ENetEvent event = next_event(millis < 5 ? millis : 5);
        REQUIRE(event.type != ENET_EVENT_TYPE_DISCONNECT, "the connection ended after %u ms", enet_time_get());
        if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;
        check(event.channelID, event.packet);
        enet_packet_destroy(event.packet);
    }
}
