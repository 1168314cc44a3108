"""Runs a command behind a UDP relay that drops 20% of the datagrams each way, and reorders and duplicates others.

    relay.py SEED PORT COMMAND...

The relay's own port is the command's last argument. It fails if the command does, or if it met no such faults.
"""

import heapq
import itertools
import random
import select
import socket
import subprocess
import sys
import time
from collections import Counter

LOOPBACK = "127.0.0.1"
DROPPED, DUPLICATED, HELD = 0.2, 0.1, 0.1
HOLD_SECONDS_MAX = 0.04


class Direction:
    """The datagrams that go one way. The fate of the nth follows from the seed alone."""

    def __init__(self, seed: str, out: socket.socket) -> None:
        self.random = random.Random(seed)
        self.out = out
        self.numbers = itertools.count()
        self.latest = -1
        self.waiting: list[tuple[float, int, bytes]] = []
        self.faults: Counter[str] = Counter(dropped=0, duplicated=0, reordered=0)

    def take(self, datagram: bytes) -> None:
        if self.random.random() < DROPPED:
            self.faults["dropped"] += 1
            return
        number, duplicated = next(self.numbers), self.random.random() < DUPLICATED
        self.faults["duplicated"] += duplicated
        for _ in range(1 + duplicated):
            hold = self.random.uniform(0, HOLD_SECONDS_MAX) if self.random.random() < HELD else 0
            heapq.heappush(self.waiting, (time.monotonic() + hold, number, datagram))

    def release(self) -> None:
        while self.waiting and self.waiting[0][0] <= time.monotonic():
            _, number, datagram = heapq.heappop(self.waiting)
            self.faults["reordered"] += number < self.latest
            self.latest = max(self.latest, number)
            self.out.send(datagram)


def relay(seed: str, port: int, command: list[str]) -> bool:
    front, back = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
    front.bind((LOOPBACK, 0))
    back.connect((LOOPBACK, port))
    up, down = Direction(f"{seed} up", back), Direction(f"{seed} down", front)
    with subprocess.Popen([*command, str(front.getsockname()[1])]) as client:
        while client.poll() is None:
            try:
                for ready in select.select([front, back], [], [], 0.002)[0]:
                    datagram, sender = ready.recvfrom(65536)
                    ready.connect(sender)
                    (up if ready is front else down).take(datagram)
                up.release()
                down.release()
            except ConnectionRefusedError:
                pass  # One end has gone, which the client's status will tell.
    print(f"# seed {seed}: up {dict(up.faults)}, down {dict(down.faults)}")
    return client.returncode == 0 and all(up.faults.values()) and all(down.faults.values())


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(not relay(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
