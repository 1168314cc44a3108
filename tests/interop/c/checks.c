/* Checks every function of lindaapi.h against a running server, and prints a verdict for each promise.
 *
 *     checks HOST:PORT SERVER_PID
 *
 * The server has the secret in LINDA_SECRET. The last check kills it. */

#include "lindaapi.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define EXPECT_FAILURE(call, words) EXPECT((call) == -1 && strstr(psx_error(), words))
#define RUN(promise) run(promise, #promise)

enum { OWN_NUMBER = 65535, MEBIBYTE = 1 << 20, THREADS = 4, ROUNDS = 200 };

static const char *address;
static pid_t server;
static _Atomic int faults;
static char large[MEBIBYTE];

static void expect(int holds, const char *text, int line) {
    if (holds) return;
    printf("# line %d: %s (last error: %s)\n", line, text, psx_error());
    faults++;
}

static unsigned char *await(int seq) {
    unsigned char *block = NULL;
    while (seq > 0 && !(block = psx_reply(seq)) && psx_sync_n() >= 0) sched_yield();
    return block;
}

/* Returns once the server has handled all that was queued, and the answers have been collected. */
static void settle(void) { free(await(psx_in(OWN_NUMBER))); }

/* Whether the block is a tuple of this text. It releases the block. */
static int holds(void *block, const char *text) {
    const int same = block && psx_get_mode(block) == 'a' && psx_get_datalength(block) == (int)strlen(text) &&
                     strcmp((char *)block + LINDA_HEADER_SIZE, text) == 0;
    free(block);
    return same;
}

static int out(int id, char *text) { return psx_out(id, text, (int)strlen(text)); }

/* Adds the tuple to the text at `log`. */
static void append(char *block, void *log) {
    strcat(log, block + LINDA_HEADER_SIZE);
    free(block);
}

static void calls_fail_without_a_connection(void) {
    psx_stop();
    EXPECT_FAILURE(out(1, "x"), "start_linda");
    EXPECT_FAILURE(psx_in(1), "start_linda");
    EXPECT_FAILURE(psx_callback_rd(1, append, NULL), "start_linda");
    EXPECT_FAILURE(psx_sync_n(), "start_linda");
    EXPECT(psx_reply(1) == NULL);
}

static void bad_arguments_fail_cleanly(void) {
    EXPECT_FAILURE(start_linda(NULL), "NULL");
    EXPECT_FAILURE(start_linda(""), "HOST:PORT");
    EXPECT_FAILURE(start_linda("127.0.0.1:65536"), "HOST:PORT");
    EXPECT_FAILURE(out(-1, "x"), "id -1");
    EXPECT_FAILURE(psx_in(65536), "id 65536");
    EXPECT_FAILURE(psx_rd(-1), "id -1");
    EXPECT_FAILURE(psx_wait_rd(1 << 30), "id");
    EXPECT_FAILURE(psx_out(1, NULL, 1), "NULL");
    EXPECT_FAILURE(psx_out(1, large, -1), "negative");
    EXPECT_FAILURE(psx_out(1, large, MEBIBYTE), "fit in a frame");
    EXPECT_FAILURE(psx_callback_in(1, NULL, NULL), "NULL");
    EXPECT_FAILURE(psx_callback_wait_rd(-1, append, NULL), "id -1");
    EXPECT_FAILURE(psx_get_datalength(NULL), "NULL");
    EXPECT(psx_get_seq(NULL) == -1 && psx_get_id(NULL) == -1 && psx_get_mode(NULL) == -1);
    EXPECT(psx_reply(-1) == NULL && psx_reply(0) == NULL && psx_reply(12345) == NULL);
    EXPECT(psx_out(1, NULL, 0) > 0 && holds(await(psx_in(1)), ""));
}

static void a_wrong_or_missing_secret_fails_the_start(void) {
    char secret[64];
    snprintf(secret, sizeof secret, "%s", getenv("LINDA_SECRET"));
    setenv("LINDA_SECRET", "wrong", 1);
    EXPECT_FAILURE(start_linda(address), "secret");
    unsetenv("LINDA_SECRET");
    EXPECT_FAILURE(start_linda(address), "secret");
    setenv("LINDA_SECRET", secret, 1);
}

static void a_block_is_the_header_and_the_data(void) {
    char data[] = {0, -1, 7};
    EXPECT(psx_out(0xABCD, data, 3) == 1);
    EXPECT(psx_in(0xABCD) == 2 && psx_reply(2) == NULL);
    unsigned char *block = await(2);
    EXPECT(memcmp(block, "a\xAB\xCD\0\0\0\2\0\0\0\3\0\0\xFF\7", LINDA_HEADER_SIZE + 4) == 0);
    EXPECT(psx_get_mode(block) == 'a' && block[LINDA_MODE_OFFSET] == 'a');
    EXPECT(psx_get_id(block) == 0xABCD && block[LINDA_ID_OFFSET] == 0xAB);
    EXPECT(psx_get_seq(block) == 2 && block[LINDA_SEQ_OFFSET + 3] == 2);
    EXPECT(psx_get_datalength(block) == 3 && block[LINDA_DATA_LENGTH_OFFSET + 3] == 3);
    EXPECT(psx_reply(2) == NULL);
    free(block);
}

static void the_largest_tuple_arrives_whole(void) {
    const int size = MEBIBYTE - LINDA_HEADER_SIZE;
    for (int at = 0; at < size; at++) large[at] = (char)(at % 101);
    EXPECT(psx_out(2, large, size) > 0);
    unsigned char *block = await(psx_in(2));
    EXPECT(psx_get_datalength(block) == size && memcmp(block + LINDA_HEADER_SIZE, large, size) == 0);
    free(block);
}

static void in_takes_rd_leaves_and_wait_rd_waits(void) {
    out(3, "old");
    const int next = psx_wait_rd(3);
    EXPECT(holds(await(psx_rd(3)), "old") && psx_reply(next) == NULL);
    out(3, "new");
    EXPECT(holds(await(next), "new"));
    EXPECT(holds(await(psx_in(3)), "old") && holds(await(psx_in(3)), "new"));
}

static void callbacks_run_in_the_order_of_their_answers(void) {
    char log[16] = "";
    out(4, "a");
    const int seq = psx_callback_wait_rd(4, append, log);
    psx_callback_rd(4, append, log);
    psx_callback_in(4, append, log);
    out(4, "b");
    psx_callback_in(4, append, log);
    EXPECT(seq > 0 && psx_reply(seq) == NULL && !*log);
    settle();
    EXPECT(strcmp(log, "aabb") == 0 && psx_reply(seq) == NULL);
}

static void converse(char *block, void *log) {
    out(6, "inner");
    EXPECT(holds(await(psx_in(6)), "inner"));
    append(block, log);
}

static void a_callback_may_queue_sync_and_fetch(void) {
    char log[16] = "";
    psx_callback_in(5, converse, log);
    psx_callback_in(5, append, log);
    out(5, "1");
    out(5, "2");
    settle();
    EXPECT(strcmp(log, "12") == 0);
}

static void restart(char *block, void *log) {
    append(block, log);
    psx_stop();
    EXPECT(start_linda(address) == 0);
}

static void a_callback_may_stop_and_start_again(void) {
    char log[16] = "";
    out(7, "x");
    psx_callback_rd(7, restart, log);
    psx_callback_rd(7, append, log);
    while (!*log && psx_sync_n() >= 0) sched_yield();
    EXPECT(holds(await(psx_in(7)), "x") && strcmp(log, "x") == 0);
}

static void refused_outs_are_counted_and_the_newest_kept(void) {
    const int first = out(OWN_NUMBER, "x");
    int last = first, refused = 0;
    for (int count = 1; count < 1025; count++) last = out(OWN_NUMBER, "x");
    for (int count; refused < 1025 && (count = psx_sync_n()) >= 0;) refused += count;
    EXPECT(refused == 1025 && strstr(psx_error(), "65535") && psx_sync_n() == 0);
    unsigned char *block = psx_reply(last);
    EXPECT(psx_get_mode(block) == 'e' && psx_get_seq(block) == last && psx_get_datalength(block) > 0);
    EXPECT(psx_reply(last) == NULL && psx_reply(first) == NULL);
    free(block);
}

static void a_full_queue_refuses_and_loses_nothing(void) {
    int queued = 0;
    while (queued < 100 && psx_out(8, large, 100000) > 0) queued++;
    EXPECT(queued == 41 && strstr(psx_error(), "queue is full"));
    while (queued-- > 0) {
        unsigned char *block = await(psx_in(8));
        EXPECT(psx_get_datalength(block) == 100000);
        free(block);
    }
}

static void *ping(void *id) {
    for (int round = 0; round < ROUNDS; round++) {
        char text[16];
        snprintf(text, sizeof text, "%d", round);
        out(*(int *)id, text);
        EXPECT(holds(await(psx_in(*(int *)id)), text));
    }
    return NULL;
}

static void threads_share_the_connection(void) {
    pthread_t threads[THREADS];
    int ids[THREADS] = {20, 21, 22, 23};
    for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, ping, &ids[at]);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
}

static void a_dead_server_is_an_error_and_not_a_sigpipe(void) {
    char log[16] = "";
    out(9, "kept");
    const int answered = psx_in(9), waiting = psx_in(9);
    psx_callback_in(9, append, log);
    settle();
    kill(server, SIGSTOP);
    while (psx_out(30, large, 500000) > 0) EXPECT(psx_sync_n() == 0);
    kill(server, SIGKILL);
    while (kill(server, 0) == 0) sched_yield();
    psx_in(9);
    while (psx_sync_n() == 0) sched_yield();
    EXPECT_FAILURE(psx_sync_n(), "has ended");
    EXPECT_FAILURE(psx_in(9), "has ended");
    EXPECT(holds(psx_reply(answered), "kept") && psx_reply(waiting) == NULL && !*log);
}

static void run(void (*promise)(void), const char *name) {
    const int before = faults;
    EXPECT(start_linda(address) == 0);
    promise();
    printf("%s - ", faults == before ? "ok" : "not ok");
    for (; *name; name++) putchar(*name == '_' ? ' ' : *name);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 3 || (server = atoi(argv[2])) <= 1) return 2;
    address = argv[1];
    signal(SIGPIPE, SIG_DFL);
    EXPECT(strcmp(psx_error(), "") == 0);
    RUN(calls_fail_without_a_connection);
    RUN(bad_arguments_fail_cleanly);
    RUN(a_wrong_or_missing_secret_fails_the_start);
    RUN(a_block_is_the_header_and_the_data);
    RUN(the_largest_tuple_arrives_whole);
    RUN(in_takes_rd_leaves_and_wait_rd_waits);
    RUN(callbacks_run_in_the_order_of_their_answers);
    RUN(a_callback_may_queue_sync_and_fetch);
    RUN(a_callback_may_stop_and_start_again);
    RUN(refused_outs_are_counted_and_the_newest_kept);
    RUN(a_full_queue_refuses_and_loses_nothing);
    RUN(threads_share_the_connection);
    RUN(a_dead_server_is_an_error_and_not_a_sigpipe);
    psx_stop();
    return faults != 0;
}
