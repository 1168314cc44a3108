/* What the ENet peers and their load agree on. A message is an opcode of two bytes, and then its fields. */
#ifndef PLAZA_H
#define PLAZA_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A reply's opcode is that of its request plus REPLY, and a player's number follows it. */
enum { LOGIN = 1, SAY = 2, EMOTE = 3, REPLY = 100, OPCODE_BYTES = 2, REPLY_HEADER_BYTES = 6 };
enum { RELIABLE_CHANNEL, DROPPABLE_CHANNEL, CHANNELS };
enum { TICK_MILLIS = 100, NAP_MICROS = 5000, SOCKET_BUFFER_BYTES = 4 << 20 };

#define REQUIRE(condition, ...)                                                                                        \
    do {                                                                                                               \
        if (condition) break;                                                                                          \
        fprintf(stderr, __VA_ARGS__);                                                                                  \
        exit(1);                                                                                                       \
    } while (0)

static inline uint32_t get_int(const uint8_t *at) { return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]; }

static inline void put_int(uint8_t *at, uint32_t value) {
    for (int n = 0; n < 4; n++) at[n] = value >> (24 - 8 * n);
}

static inline void nap(long micros) {
    const struct timespec span = {0, 1000 * micros};
    nanosleep(&span, NULL);
}

static inline void print_address(int port) {
    printf("listening on enet://127.0.0.1:%d\n", port);
    fflush(stdout);
}

#endif
