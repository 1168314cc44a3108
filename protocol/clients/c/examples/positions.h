/* What leader.c and follower.c agree on. Each sends its position as the text "step x y", and sends the next only when
 * the other has acknowledged that step, so neither queue grows however slow the other side is. */

#ifndef POSITIONS_H
#define POSITIONS_H

#include <stdio.h>
#include <time.h>

#include "lindaapi.h"

enum { LEADER_POSITION = 10, LEADER_ACK, FOLLOWER_POSITION, FOLLOWER_ACK };
enum { STEPS = 20 };

struct position {
    int step, x, y;
};

static inline void fail(const char *why) {
    fprintf(stderr, "error: %s\n", why);
    exit(1);
}

/* Passes on the result of a call, unless it failed. */
static inline int checked(int result) {
    if (result < 0) fail(psx_error());
    return result;
}

static inline void send_position(int id, struct position at) {
    char text[48];
    checked(psx_out(id, text, snprintf(text, sizeof text, "%d %d %d", at.step, at.x, at.y)));
}

/* Reads a block and releases it. An acknowledgement is the position that it confirms. */
static inline struct position read_position(void *block) {
    struct position at = {0, 0, 0};
    const char *text = (char *)block + LINDA_HEADER_SIZE;
    if (psx_get_mode(block) != 'a' || sscanf(text, "%d %d %d", &at.step, &at.x, &at.y) != 3) fail(text);
    free(block);
    return at;
}

/* Where a game would draw. */
static inline void next_frame(void) {
    const struct timespec frame = {0, 5 * 1000 * 1000};
    nanosleep(&frame, NULL);
    if (psx_sync_n() != 0) fail(psx_error());
}

#endif
