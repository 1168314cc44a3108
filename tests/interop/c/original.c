/* A program that knows only the original API. It is built as C89 and as C++, and prints its client number. */

#include "lindaapi.h"

#include <stdio.h>
#include <string.h>

/* The original's signatures, which must agree with the header's. */
int psx_out(int id, char *data, int size);
int psx_in(int id);
int psx_callback_in(int id, void (*callback)(char *tuple, void *), void *obj);
unsigned char *psx_reply(int seq);

static char greeting[] = "hello";

static void count(char *tuple, void *obj) {
    if (psx_get_datalength(tuple) == 5 && memcmp(tuple + LINDA_HEADER_SIZE, greeting, 5) == 0) ++*(int *)obj;
    free(tuple);
}

int main(int argc, char **argv) {
    unsigned char *reply;
    int seq, seen = 0;

    if (argc != 2 || start_linda(argv[1]) < 0) return 1;
    psx_callback_wait_rd(1, count, &seen);
    psx_callback_rd(1, count, &seen);
    psx_out(1, greeting, 5);
    psx_callback_in(1, count, &seen);
    seq = psx_in(65535);
    while ((reply = psx_reply(seq)) == NULL) psx_sync_n();
    printf("client %.*s\n", psx_get_datalength(reply), (char *)reply + LINDA_HEADER_SIZE);
    free(reply);
    return seen != 3;
}
