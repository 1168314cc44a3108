"""Checks a shard that trusts the proxy 127.0.0.2. Run `checks.py tcp|tls PORT` beside its log and certificate."""

import contextlib
import itertools
import signal
import socket
import ssl
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

PATIENCE = 20
LOGIN, SAY = 1, 2
REFUSED, WELCOME, SAID = 100, 101, 102
BAD_FRAME = b"\x7f\xff\xff\xff"

names = (f"guest{number}".encode() for number in itertools.count())


def frame(op: int, fields: bytes) -> bytes:
    return struct.pack(">IH", 2 + len(fields), op) + fields


def read(stream: IO[bytes]) -> tuple[int, bytes]:
    length, op = struct.unpack(">IH", stream.read(6))
    return op, stream.read(length - 2)


def plays(incoming: IO[bytes], send: Callable[[bytes], object]) -> bool:
    name, text = next(names), bytes(range(256)) * 200
    send(frame(LOGIN, struct.pack(">iB", 0, 0x81 + len(name)) + name + b"\x80") + frame(SAY, text))
    welcome, (op, fields) = read(incoming)[0], read(incoming)
    return (welcome, op, fields[4:]) == (WELCOME, SAID, text)


@contextlib.contextmanager
def haproxy(port: int, option: str) -> Iterator[int]:
    """Gives the port of a proxy that connects from 127.0.0.2."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        lines = ["global", "maxconn 50", "listen shard", "mode tcp", f"bind fd@{listener.fileno()}"]
        lines += [f"timeout {which} {PATIENCE}s" for which in ("connect", "client", "server")]
        lines += [f"server only 127.0.0.1:{port} source 127.0.0.2 {option}"]
        Path("haproxy.cfg").write_text("\n".join(lines) + "\n")
        with subprocess.Popen(["haproxy", "-db", "-q", "-f", "haproxy.cfg"], pass_fds=[listener.fileno()]) as proxy:
            try:
                yield listener.getsockname()[1]
            finally:
                proxy.terminate()


def connect(port: int, source: str, secure: bool = False) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", port), PATIENCE, (source, 0))
    context = ssl.create_default_context(cafile="certificate.pem")
    return context.wrap_socket(client, server_hostname="localhost") if secure else client


def is_logged(address: str, offend: Callable[[], bool]) -> bool:
    """Offends until the log names the address, since it takes only one such line a second."""
    while f"address={address} " not in Path("stderr").read_text():
        if not offend():
            return False
        time.sleep(0.2)
    return True


def is_known_through(port: int, option: str, source: str, secure: bool) -> bool:
    def play_and_offend(front: int) -> bool:
        with connect(front, source, secure) as client, client.makefile("rb") as incoming:
            played = plays(incoming, client.sendall)
            client.sendall(BAD_FRAME)
            return played and read(incoming)[0] == REFUSED

    with haproxy(port, option) as front:
        return is_logged(source, partial(play_and_offend, front))


def is_not_believed(port: int) -> bool:
    def claim() -> bool:
        with connect(port, "127.0.0.20") as client, contextlib.suppress(ConnectionResetError):
            client.sendall(b"PROXY TCP4 127.0.0.21 127.0.0.1 50000 7000\r\n")
            while client.recv(4096):
                pass
        return True

    return is_logged("127.0.0.20", claim) and "127.0.0.21" not in Path("stderr").read_text()


def openssl_plays(port: int, version: str) -> bool:
    command = ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", version, "-quiet", "-verify_quiet"]
    command += ["-servername", "localhost", "-CAfile", "certificate.pem"]
    command += ["-verify_hostname", "localhost", "-verify_return_error"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdin and client.stdout
        outgoing = client.stdin

        def send(data: bytes) -> None:
            outgoing.write(data)
            outgoing.flush()

        try:
            played = plays(client.stdout, send)
            send(BAD_FRAME)
            return played and read(client.stdout)[0] == REFUSED and client.wait() == 0
        finally:
            client.kill()


def give_up(*_: object) -> None:
    raise TimeoutError(f"a check took {PATIENCE} s")


def main(scheme: str, port: int) -> None:
    checks: dict[str, Callable[[], bool]] = {}
    for number, option in enumerate(["send-proxy", "send-proxy-v2", "send-proxy-v2 proxy-v2-options crc32c"]):
        promise = f"a client plays behind HAProxy's {option}, and the log has its own address"
        checks[promise] = partial(is_known_through, port, option, f"127.0.0.1{number}", scheme == "tls")
    checks["a header from anyone else is not believed"] = partial(is_not_believed, port)
    for version in ["-tls1_2", "-tls1_3"] if scheme == "tls" else []:
        checks[f"openssl s_client {version} plays, and is closed cleanly"] = partial(openssl_plays, port, version)
    signal.signal(signal.SIGALRM, give_up)
    for promise, holds in checks.items():
        signal.alarm(PATIENCE)
        print(f"{'ok' if holds() else 'not ok'} - {scheme}: {promise}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
