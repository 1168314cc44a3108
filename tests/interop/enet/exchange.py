"""Exchanges every kind of packet with the echo game, on pyenet with its default settings.

    exchange.py PORT

The messages are those of probe.h.
"""

import struct
import sys
import time
from dataclasses import dataclass, field

import enet

RELIABLE, UNRELIABLE, UNSEQUENCED = range(3)
HEADER = struct.Struct(">BBI")
LANES, SMALL, LARGE, ENOUGH = 2, 40, 3000, 10
ROUND_SECONDS, PATIENCE_SECONDS = 0.02, 90


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(f"# {complaint}")


@dataclass
class Stream:
    """The messages of one kind in one lane."""

    kind: int
    lane: int
    sent: int = 0
    seen: list[int] = field(default_factory=list)

    def channel(self) -> int:
        return 2 * self.lane + (self.kind != RELIABLE)

    def is_large(self, index: int) -> bool:
        return self.kind != UNSEQUENCED and index % 3 == 2

    def flags(self, index: int) -> int:
        unreliable = enet.PACKET_FLAG_UNRELIABLE_FRAGMENT if self.is_large(index) else 0
        return int((enet.PACKET_FLAG_RELIABLE, unreliable, enet.PACKET_FLAG_UNSEQUENCED)[self.kind])

    def message(self, index: int) -> bytes:
        body = range(HEADER.size, LARGE if self.is_large(index) else SMALL)
        return HEADER.pack(self.kind, self.lane, index) + bytes((index + at) % 251 for at in body)

    def send(self, peer: enet.Peer) -> None:
        peer.send(self.channel(), enet.Packet(self.message(self.sent), self.flags(self.sent)))
        self.sent += 1

    def check(self, index: int, channel: int, packet: enet.Packet) -> None:
        name, following = f"message {index} of kind {self.kind} in lane {self.lane}", max(self.seen, default=-1) + 1
        require(index < self.sent and packet.data == self.message(index), f"{name} is not what was sent")
        require(channel == self.channel(), f"{name} came on channel {channel}")
        require(packet.flags == self.flags(index), f"{name} came with the flags {packet.flags}")
        require(index not in self.seen, f"{name} came twice")
        require((index == following, index >= following, True)[self.kind], f"{name} came out of order")
        self.seen.append(index)

    def has_enough(self) -> bool:
        if self.kind == RELIABLE:
            return self.sent >= 3 * ENOUGH
        large = sum(map(self.is_large, self.seen))
        return len(self.seen) - large >= ENOUGH and (large >= ENOUGH or self.kind == UNSEQUENCED)

    def is_done(self) -> bool:
        return self.has_enough() and (self.kind != RELIABLE or len(self.seen) == self.sent)


def exchange(port: int) -> None:
    host = enet.Host(None, 1, 2 * LANES, 0, 0)
    peer = host.connect(enet.Address(b"127.0.0.1", port), 2 * LANES)
    streams = {(kind, lane): Stream(kind, lane) for kind in range(3) for lane in range(LANES)}
    start, due = time.monotonic(), float("inf")
    while not all(stream.is_done() for stream in streams.values()):
        event, now = host.service(5), time.monotonic()
        require(now < start + PATIENCE_SECONDS, f"gave up with {streams}")
        require(event.type != enet.EVENT_TYPE_DISCONNECT, "the connection ended")
        if event.type == enet.EVENT_TYPE_CONNECT:
            peer.send(0, enet.Packet(b"login", enet.PACKET_FLAG_RELIABLE))
            due = now
        elif event.type == enet.EVENT_TYPE_RECEIVE:
            kind, lane, index = HEADER.unpack_from(event.packet.data)
            streams[kind, lane].check(index, event.channelID, event.packet)
        if now >= due:
            due = now + ROUND_SECONDS
            # libenet gives up after 5 s without an acknowledgement, which one unlucky packet's backoff can outlast.
            peer.ping()
            for stream in streams.values():
                if not stream.has_enough():
                    stream.send(peer)
    peer.disconnect_now()


if __name__ == "__main__":
    exchange(int(sys.argv[1]))
