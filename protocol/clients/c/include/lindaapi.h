/* The C client of mapbound's Linda tuple server. Link with -llinda.
 *
 * A call only queues a request, and returns its sequence number, which is positive. Once a frame, psx_sync_n() sends
 * the queue and collects the answers. A call that fails returns -1 or NULL, and psx_error() says why.
 *
 * An answer is a block: a header, the data, and a NUL that the length does not count. Release it with free(). Its
 * mode is 'a' for a tuple, or 'e' if the server refused the request, and then the data is the reason.
 *
 * A process has one connection, which any thread may use. */

#ifndef LINDAAPI_H
#define LINDAAPI_H

#include <stdlib.h>

/* The header's fields take 1, 2, 4 and 4 bytes, and are big-endian. */
#define LINDA_MODE_OFFSET 0
#define LINDA_ID_OFFSET 1
#define LINDA_SEQ_OFFSET 3
#define LINDA_DATA_LENGTH_OFFSET 7
#define LINDA_HEADER_SIZE 12

#ifdef __cplusplus
extern "C" {
#endif

/* Connects to "host" or "host:port", with the secret in LINDA_SECRET if that is set. The default port is 10000, and an
 * IPv6 host needs brackets if a port follows. This is the only call that blocks. It returns 0, and the new connection
 * then replaces any earlier one. */
int start_linda(const char *hostname);

/* Sends what it can, collects the answers that have arrived and runs their callbacks. Returns how many psx_out()s the
 * server has refused since the last call, normally 0; or -1 once the connection has ended. Answers that came before
 * the end can still be fetched, and the other requests get none. */
int psx_sync_n(void);

/* Adds a copy of the data as a tuple, under an id from 0 to 65534. It is answered only if it is refused, and
 * psx_reply() keeps the last 1,024 such answers. */
int psx_out(int id, char *data, int size);

/* Takes the oldest tuple, once there is one. At id 65535 it gives this client's number, in decimal. */
int psx_in(int id);

/* Reads the oldest tuple, once there is one, and leaves it. */
int psx_rd(int id);

/* Ignores what is stored, and reads the next tuple written. */
int psx_wait_rd(int id);

/* The same three, with the block going to a callback during psx_sync_n(). The callback owns the block. It may call any
 * function here, but must not leave by longjmp() or an exception. Callbacks run one at a time, in the order of their
 * answers, so a psx_sync_n() inside one runs no others. */
int psx_callback_in(int id, void (*callback)(char *tuple, void *obj), void *obj);
int psx_callback_rd(int id, void (*callback)(char *tuple, void *obj), void *obj);
int psx_callback_wait_rd(int id, void (*callback)(char *tuple, void *obj), void *obj);

/* Hands over a request's block, once. It is NULL until psx_sync_n() has collected the answer. */
unsigned char *psx_reply(int seq);

/* The fields of a block's header. */
int psx_get_datalength(const void *block);
int psx_get_seq(const void *block);
int psx_get_id(const void *block);
int psx_get_mode(const void *block);

/* The rest is mapbound's own. */

/* Why this thread's last failed call failed, or "". The text lasts until the thread's next failure. */
const char *psx_error(void);

/* Disconnects, and discards unsent requests and unfetched answers. */
void psx_stop(void);

#ifdef __cplusplus
}
#endif

#endif
