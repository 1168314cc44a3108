/* Stock libenet clients, with a socket each, that play the plaza. It prints a line of JSON, or why the run is void.
 *
 *     load PORT PID PLAYERS MAPS RATE PAYLOAD WARM SECS reliable|unreliable
 *
 * A payload starts with its sender's seat on the map, and with how many that sender has sent before. */

#include "plaza.h"

#include <enet/enet.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { STAMP_BYTES = 8, PAYLOAD_BYTES_MAX = 1000, LOGINS_AT_ONCE = 200, EVENTS_MAX = 4096, PAUSE_MICROS = 500 };
enum { LOGIN_SECS = 30, DRAIN_SECS = 1, RELIABLE_DRAIN_SECS = 20 };
static const double SHARE_MIN = 0.99;

static int players, maps, seats, payload_bytes, poller;
static double rate;
static bool reliable;
static ENetHost **hosts;
/* For each player and each seat on its map, the message that is due next. */
static uint32_t *due;
static long welcomed, said, delivered, disordered;

static double seconds(clockid_t clock) {
    struct timespec time;
    REQUIRE(clock_gettime(clock, &time) == 0, "cannot read a clock; has the server exited?");
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double now(void) { return seconds(CLOCK_MONOTONIC); }

static double resident_bytes(int pid) {
    char path[40];
    long pages;
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    FILE *file = fopen(path, "r");
    REQUIRE(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read %s", path);
    fclose(file);
    return (double)pages * sysconf(_SC_PAGESIZE);
}

/* A guest's LOGIN. The throttle is held open, so that neither end does less than it was asked to. */
static void log_in(ENetPeer *peer, int me) {
    enet_uint8 login[40] = {0, LOGIN};
    put_int(login + OPCODE_BYTES, me % maps);
    const int name_bytes = sprintf((char *)login + 7, "e%d", me);
    login[6] = 0x81 + name_bytes;
    login[7 + name_bytes] = 0x80;
    enet_peer_send(peer, RELIABLE_CHANNEL, enet_packet_create(login, 8 + name_bytes, ENET_PACKET_FLAG_RELIABLE));
    enet_peer_throttle_configure(peer, 5000, 32, 0);
}

static void receive(const ENetPacket *packet, int me) {
    const int opcode = packet->data[1] - REPLY;
    welcomed += opcode == LOGIN;
    if (opcode == LOGIN) return;
    const bool whole = packet->dataLength == (size_t)REPLY_HEADER_BYTES + payload_bytes;
    REQUIRE(whole && opcode == (reliable ? SAY : EMOTE), "player %d got opcode %d", me, packet->data[1]);
    delivered++;
    if (!reliable) return;
    const enet_uint8 *stamp = packet->data + REPLY_HEADER_BYTES;
    uint32_t *next = &due[me * seats + get_int(stamp) % seats];
    disordered += get_int(stamp + 4) != *next;
    *next = get_int(stamp + 4) + 1;
}

static void service(int me) {
    for (ENetEvent event; enet_host_service(hosts[me], &event, 0) > 0;) {
        REQUIRE(event.type != ENET_EVENT_TYPE_DISCONNECT, "the connection of player %d ended", me);
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            log_in(event.peer, me);
        } else {
            receive(event.packet, me);
            enet_packet_destroy(event.packet);
        }
    }
}

static void service_ready(void) {
    static struct epoll_event ready[EVENTS_MAX];
    for (int n = 0, count = epoll_wait(poller, ready, EVENTS_MAX, 0); n < count; n++) service(ready[n].data.fd);
}

static void connect_all(enet_uint16 port) {
    const ENetAddress server = {ENET_HOST_TO_NET_32(0x7F000001), port};
    const double end = now() + LOGIN_SECS;
    for (int opened = 0; welcomed < players; nap(PAUSE_MICROS)) {
        REQUIRE(now() < end, "only %ld were welcomed", welcomed);
        for (; opened < players && opened - welcomed < LOGINS_AT_ONCE; opened++) {
            hosts[opened] = enet_host_create(NULL, 1, CHANNELS, 0, 0);
            REQUIRE(hosts[opened], "cannot make socket %d", opened);
            epoll_ctl(poller, EPOLL_CTL_ADD, hosts[opened]->socket, &(struct epoll_event){EPOLLIN, {.fd = opened}});
            enet_host_connect(hosts[opened], &server, CHANNELS, 0);
            service(opened);
        }
        /* All of them, since some may have to resend. */
        for (int me = 0; me < opened; me++) service(me);
    }
}

static void say(void) {
    enet_uint8 message[OPCODE_BYTES + PAYLOAD_BYTES_MAX];
    const int me = said % players;
    memset(message, 0, OPCODE_BYTES + payload_bytes);
    message[1] = reliable ? SAY : EMOTE;
    put_int(message + OPCODE_BYTES, me / maps);
    put_int(message + OPCODE_BYTES + 4, said++ / players);
    ENetPacket *packet =
        enet_packet_create(message, OPCODE_BYTES + payload_bytes, reliable ? ENET_PACKET_FLAG_RELIABLE : 0);
    enet_peer_send(hosts[me]->peers, reliable ? RELIABLE_CHANNEL : DROPPABLE_CHANNEL, packet);
    service(me);
}

/* The players take turns, evenly spaced from `start`. */
static void play(double start, double end) {
    for (double time = 0; time < end; nap(PAUSE_MICROS)) {
        service_ready();
        time = now();
        while (said < (time - start) * rate * players) say();
    }
}

/* Waits for what is under way, and gives the share that arrived of all that was owed. */
static double drain(void) {
    const long owed = said * seats;
    const double start = now();
    while (now() < start + (reliable && delivered < owed ? RELIABLE_DRAIN_SECS : DRAIN_SECS))
        for (int me = 0; me < players; me++) service(me);
    const bool held = reliable ? delivered == owed && !disordered : delivered <= owed && delivered >= SHARE_MIN * owed;
    REQUIRE(held, "%ld of %ld missing, %ld disordered", owed - delivered, owed, disordered);
    return (double)delivered / owed;
}

static void measure(int pid, double warm_secs, double secs, double empty_bytes) {
    clockid_t server;
    REQUIRE(clock_getcpuclockid(pid, &server) == 0, "there is no process %d", pid);
    const double start = now();
    play(start, start + warm_secs);
    const double from = now(), cpu_from = seconds(server), own_from = seconds(CLOCK_PROCESS_CPUTIME_ID);
    const long delivered_from = delivered;
    play(start, from + secs);
    const double span = now() - from, cpu = seconds(server) - cpu_from;
    const double own = seconds(CLOCK_PROCESS_CPUTIME_ID) - own_from;
    const double per_sec = (delivered - delivered_from) / span, bytes = resident_bytes(pid), share = drain();
    printf("{\"cpu\":%.4f,\"load_cpu\":%.4f,\"delivered_per_sec\":%.0f,\"delivered_percent\":%.4f,"
           "\"memory_mib\":%.2f,\"bytes_per_player\":%.0f}\n",
           cpu / span, own / span, per_sec, 100 * share, bytes / (1 << 20), (bytes - empty_bytes) / players);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 10, "usage: load PORT PID PLAYERS MAPS RATE PAYLOAD WARM SECS reliable|unreliable");
    players = atoi(argv[3]);
    maps = atoi(argv[4]);
    rate = atof(argv[5]);
    payload_bytes = atoi(argv[6]);
    reliable = strcmp(argv[9], "reliable") == 0;
    REQUIRE(maps > 0 && players > 0 && players % maps == 0, "the maps must have the same number of players");
    REQUIRE(payload_bytes >= STAMP_BYTES && payload_bytes <= PAYLOAD_BYTES_MAX, "the payload is out of range");
    seats = players / maps;
    hosts = calloc(players, sizeof *hosts);
    due = calloc((size_t)players * seats, sizeof *due);
    poller = epoll_create1(0);
    REQUIRE(hosts && due && poller >= 0, "out of memory or descriptors");
    const double empty_bytes = resident_bytes(atoi(argv[2]));
    connect_all(atoi(argv[1]));
    measure(atoi(argv[2]), atof(argv[7]), atof(argv[8]), empty_bytes);
}
