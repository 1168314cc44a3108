/* A libenet server that sends each packet back on the channel, and as the kind, that it came.
 *
 *     echo plain|crc32 */

#include <enet/enet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void stop(int number) {
    (void)number;
    _Exit(0);
}

int main(int argc, char **argv) {
    const ENetAddress address = {ENET_HOST_TO_NET_32(0x7F000001), 0};
    ENetHost *host = argc == 2 && enet_initialize() == 0 ? enet_host_create(&address, 16, 0, 0, 0) : NULL;
    if (!host) return 2;
    if (strcmp(argv[1], "crc32") == 0) host->checksum = enet_crc32;
    signal(SIGTERM, stop);
    printf("listening on enet://127.0.0.1:%d\n", host->address.port);
    fflush(stdout);
    for (ENetEvent event; enet_host_service(host, &event, 5) >= 0;) {
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            /* On a lossy path, libenet would now and then give up, or throttle to nothing. */
            enet_peer_timeout(event.peer, 0, 60000, 60000);
            enet_peer_throttle_configure(event.peer, 5000, 32, 0);
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            if (enet_peer_send(event.peer, event.channelID, event.packet) != 0) enet_packet_destroy(event.packet);
        }
    }
    return 1;
}
