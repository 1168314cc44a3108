/* A libenet client that checks all that the echo game sends back. A check that fails ends the program.
 *
 * A message is its kind (1 byte), its lane (1), its index among those of that kind and lane (4, big-endian), and
 * then bytes that follow from the index and their place. */
#ifndef PROBE_H
#define PROBE_H

#include <enet/enet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition, ...)                                                                                        \
    do {                                                                                                               \
        if (condition) break;                                                                                          \
        printf("# " __VA_ARGS__);                                                                                      \
        printf(" (%s:%d)\n", __func__, __LINE__);                                                                      \
        exit(1);                                                                                                       \
    } while (0)

enum { RELIABLE, UNRELIABLE, UNSEQUENCED, KINDS };
enum { LANES = 2, HEADER_BYTES = 6, MESSAGES_MAX = 1 << 17, FRAGMENTED_BYTES = 1400 };

/* The messages of one kind in one lane. */
typedef struct {
    unsigned sent, received, fragmented, following;
    /* Unreliable ones that came reliably, as one does when the channel's counter runs out. */
    unsigned promoted;
    enet_uint16 bytes[MESSAGES_MAX];
    bool seen[MESSAGES_MAX];
} Stream;

extern ENetHost *host;
extern ENetPeer *peer;
extern Stream streams[LANES][KINDS];
/* How many packets libenet still holds, because they are unsent or unacknowledged. */
extern unsigned held;

/* Waits up to `millis` for an event. It fails once the program has run for too long. */
ENetEvent next_event(unsigned millis);
void connect_to(enet_uint16 port, size_t channels);
void send_packet(enet_uint8 channel, enet_uint32 flags, const void *data, size_t bytes);
void send_message(int lane, int kind, size_t bytes);
/* Checks what arrives in the next `millis`. */
void receive_for(unsigned millis);

#endif
