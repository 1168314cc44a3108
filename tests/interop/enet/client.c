/* Plays one scenario on libenet, and exits 0 if its promises held.
 *
 *     client SCENARIO PORT */

#include "probe.h"

#include <string.h>

enum { SMALL = 40, LARGE = 3000, ENOUGH = 10, NEVER_MILLIS = 600000 };
/* The demo game's opcodes. */
enum { LOGIN = 1, SAY = 2, EMOTE = 3, UNKNOWN = 99, REFUSED = 100, WELCOME = 101, SAID = 102, EMOTED = 103 };

static enet_uint16 port;

static void enter_echo(size_t channels) {
    connect_to(port, channels);
    send_packet(0, ENET_PACKET_FLAG_RELIABLE, "login", 5);
}

/* Keeps libenet from giving up on a lossy path, so that only the server can end the connection. */
static void never_time_out(void) { enet_peer_timeout(peer, 0, NEVER_MILLIS, NEVER_MILLIS); }

static void never_throttle(void) { enet_peer_throttle_configure(peer, 5000, 32, 0); }

/* Sends until enough of every kind and size have come back in each lane, and all the reliable ones. */
static void exchange_on(size_t channels) {
    enter_echo(channels);
    never_time_out();
    never_throttle();
    for (bool done = false; !done; receive_for(20)) {
        done = true;
        for (int n = 0; n < LANES * KINDS; n++) {
            const int lane = n / KINDS, kind = n % KINDS;
            const Stream *it = &streams[lane][kind];
            /* ENet has no unsequenced fragments. */
            const bool splits = kind != UNSEQUENCED;
            const bool back = it->received - it->fragmented >= ENOUGH && (!splits || it->fragmented >= ENOUGH);
            const bool enough = kind == RELIABLE ? it->sent >= 3 * ENOUGH : back;
            if (!enough) send_message(lane, kind, splits && it->sent % 3 == 2 ? LARGE : SMALL);
            done = done && enough && (kind != RELIABLE || it->received == it->sent);
        }
    }
}

static void exchange(void) { exchange_on(2 * LANES); }

static void two_channels(void) { exchange_on(2); }

static void all_channels(void) { exchange_on(255); }

static void crc32(void) {
    host->checksum = enet_crc32;
    exchange();
}

/* libenet compresses only the datagrams that shrink, which the handshake's may not. */
static void compression(void) {
    static const char zeros[1000];
    enter_echo(2);
    enet_host_compress_with_range_coder(host);
    send_packet(0, ENET_PACKET_FLAG_RELIABLE, zeros, sizeof zeros);
    receive_for(500);
}

/* Queues it all at once, with libenet's own timeouts. */
static void flood(unsigned count, size_t bytes) {
    const Stream *stream = &streams[0][RELIABLE];
    enter_echo(2);
    const enet_uint32 start = enet_time_get();
    while (stream->sent < count) send_message(0, RELIABLE, bytes);
    while (held > 0) receive_for(20);
    const enet_uint32 slowed = enet_time_get() - start;
    REQUIRE(slowed > ENET_PEER_TIMEOUT_MINIMUM, "the server took it all in %u ms", slowed);
    while (stream->received < count) receive_for(20);
    printf("# %u messages of %zu bytes: taken in %u ms, back in %u\n", count, bytes, slowed, enet_time_get() - start);
}

static void tiny_flood(void) { flood(15000, 16); }

static void large_flood(void) { flood(60, 60000); }

/* It outlasts two of the throttle's intervals, with reliable messages to give it round trips to judge by.
 * On a quiet machine all come back. On a busy one the round trips vary, and libenet rightly drops a few. */
static void default_throttle(void) {
    const Stream *stream = &streams[0][UNRELIABLE], *reliable = &streams[0][RELIABLE];
    enter_echo(2);
    while (stream->sent < 600) {
        send_message(0, UNRELIABLE, SMALL);
        if (stream->sent % 10 == 0) send_message(0, RELIABLE, SMALL);
        receive_for(20);
    }
    while (reliable->received < reliable->sent) receive_for(100);
    printf("# %u of %u came back\n", stream->received, stream->sent);
    REQUIRE(stream->received >= stream->sent * 9 / 10, "the throttle has closed");
}

/* Each batch ends with a reliable message, and few batches are under way, so that no buffer overflows. */
static void wrap(void) {
    const Stream *lane = streams[0];
    enter_echo(2);
    never_throttle();
    while (lane[RELIABLE].sent < 70000) {
        for (int n = 0; n < 100 * KINDS; n++) send_message(0, KINDS - 1 - n % KINDS, HEADER_BYTES + 2);
        do receive_for(1);
        while (lane[RELIABLE].sent - lane[RELIABLE].received > 1000);
    }
    while (lane[RELIABLE].received < lane[RELIABLE].sent) receive_for(20);
    for (int kind = 0; kind < KINDS; kind++)
        REQUIRE(lane[kind].received > 0x10000 + 2000, "only %u of kind %d came back", lane[kind].received, kind);
    REQUIRE(lane[UNRELIABLE].promoted == 1, "%u unreliable packets came reliably", lane[UNRELIABLE].promoted);
}

/* The opcode of the demo's next message, or 0 for the end of the connection. */
static int next_opcode(void) {
    ENetEvent event;
    while ((event = next_event(10)).type == ENET_EVENT_TYPE_NONE) {}
    if (event.type == ENET_EVENT_TYPE_DISCONNECT) return 0;
    REQUIRE(event.packet->dataLength > 2, "a message has no fields");
    const int opcode = event.packet->data[1];
    const bool reliable = event.packet->flags & ENET_PACKET_FLAG_RELIABLE;
    REQUIRE(event.channelID == !reliable && reliable == (opcode != EMOTED), "opcode %d came the wrong way", opcode);
    enet_packet_destroy(event.packet);
    return opcode;
}

/* Logs in to plaza 0 as a guest whose name is one letter, and gives the answer. */
static int enter_demo(char name) {
    const enet_uint8 login[] = {0, LOGIN, 0, 0, 0, 0, 0x82, name, 0x80};
    connect_to(port, 2);
    never_time_out();
    send_packet(0, ENET_PACKET_FLAG_RELIABLE, login, sizeof login);
    return next_opcode();
}

static void talk(void) {
    REQUIRE(enter_demo('t') == WELCOME, "no welcome");
    never_throttle();
    send_packet(0, ENET_PACKET_FLAG_RELIABLE, (enet_uint8[]){0, SAY, 'a'}, 3);
    REQUIRE(next_opcode() == SAID, "nothing was said");
    send_packet(1, 0, (enet_uint8[]){0, EMOTE, 'b'}, 3);
    REQUIRE(next_opcode() == EMOTED, "nothing was emoted");
}

/* The last words queue behind much else. */
static void kick(void) {
    static const enet_uint8 speech[LARGE] = {0, SAY};
    enum { SPEECHES = 40 };
    REQUIRE(enter_demo('k') == WELCOME, "no welcome");
    for (int n = 0; n < SPEECHES; n++) send_packet(0, ENET_PACKET_FLAG_RELIABLE, speech, sizeof speech);
    send_packet(0, ENET_PACKET_FLAG_RELIABLE, (enet_uint8[]){0, UNKNOWN}, 2);
    for (int n = 0; n < SPEECHES; n++) REQUIRE(next_opcode() == SAID, "speech %d is missing", n);
    REQUIRE(next_opcode() == REFUSED, "no last words");
    REQUIRE(next_opcode() == 0, "a message followed the last words");
}

/* The name is free again well before the server's timeout of 15 s could have freed it. */
static void leave(void) {
    REQUIRE(enter_demo('l') == WELCOME, "no welcome");
    enet_peer_disconnect(peer, 0);
    REQUIRE(next_opcode() == 0, "a message came in place of the acknowledgement");
    while (enter_demo('l') != WELCOME) {
        REQUIRE(enet_time_get() < 10000, "the player is still there");
        enet_peer_disconnect_now(peer, 0);
    }
}

#define SCENARIO(name) {#name, name}

static const struct {
    const char *name;
    void (*play)(void);
} scenarios[] = {
    SCENARIO(exchange),    SCENARIO(two_channels), SCENARIO(all_channels), SCENARIO(crc32),
    SCENARIO(compression), SCENARIO(tiny_flood),   SCENARIO(large_flood),  SCENARIO(default_throttle),
    SCENARIO(wrap),        SCENARIO(talk),         SCENARIO(kick),         SCENARIO(leave),
};

int main(int argc, char **argv) {
    REQUIRE(argc == 3, "usage: client SCENARIO PORT");
    port = atoi(argv[2]);
    REQUIRE(enet_initialize() == 0 && (host = enet_host_create(NULL, 1, 0, 0, 0)), "cannot start libenet");
    enet_time_set(1);
    for (size_t n = 0; n < sizeof scenarios / sizeof *scenarios; n++) {
        if (strcmp(argv[1], scenarios[n].name) != 0) continue;
        scenarios[n].play();
        enet_peer_disconnect_now(peer, 0);
        return 0;
    }
    printf("# no scenario is named %s\n", argv[1]);
    return 2;
}
