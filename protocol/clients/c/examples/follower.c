/* Moves halfway towards leader.c at each step. It gets its answers through callbacks.
 *
 *     follower HOST[:PORT] */

#include "positions.h"

struct follower {
    struct position own;
    int acknowledged;
};

static void on_leader(char *block, void *obj);

static void on_ack(char *block, void *obj) {
    struct follower *self = obj;
    self->acknowledged = read_position(block).step;
    if (self->acknowledged != self->own.step) fail("the wrong step was acknowledged");
    if (self->acknowledged < STEPS) checked(psx_callback_in(LEADER_POSITION, on_leader, self));
}

static void on_leader(char *block, void *obj) {
    struct follower *self = obj;
    const struct position leader = read_position(block);
    printf("step %d: the leader is at %d,%d\n", leader.step, leader.x, leader.y);
    send_position(LEADER_ACK, leader);

    self->own = (struct position){leader.step, (self->own.x + leader.x) / 2, (self->own.y + leader.y) / 2};
    send_position(FOLLOWER_POSITION, self->own);
    checked(psx_callback_in(FOLLOWER_ACK, on_ack, self));
}

int main(int argc, char **argv) {
    struct follower self = {{0, 0, 0}, 0};
    if (argc != 2) fail("usage: follower HOST[:PORT]");
    checked(start_linda(argv[1]));

    checked(psx_callback_in(LEADER_POSITION, on_leader, &self));
    while (self.acknowledged < STEPS) next_frame();

    psx_stop();
    return 0;
}
