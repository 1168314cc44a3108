/* Walks a fixed path, and shows where follower.c is. It fetches its answers by sequence number.
 *
 *     leader HOST[:PORT] */

#include "positions.h"

static struct position await_position(int seq) {
    unsigned char *block;
    while (!(block = psx_reply(seq))) next_frame();
    return read_position(block);
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: leader HOST[:PORT]");
    checked(start_linda(argv[1]));

    for (int step = 1; step <= STEPS; step++) {
        const struct position own = {step, 4 * step, 2 * step};
        send_position(LEADER_POSITION, own);
        const int ack = checked(psx_in(LEADER_ACK));
        const int answer = checked(psx_in(FOLLOWER_POSITION));

        if (await_position(ack).step != step) fail("the wrong step was acknowledged");
        const struct position other = await_position(answer);
        printf("step %d: the follower is at %d,%d\n", other.step, other.x, other.y);
        send_position(FOLLOWER_ACK, other);
    }

    /* Requests are handled in order, so any answer shows that the last acknowledgement has arrived. */
    const int last = checked(psx_in(65535));
    unsigned char *number;
    while (!(number = psx_reply(last))) next_frame();
    free(number);
    psx_stop();
    return 0;
}
