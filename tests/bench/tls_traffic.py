"""Both ends of the secrets group's requests, in HTTP/1.1 over TLS.

Usage: tls_traffic.py serve PEM
       tls_traffic.py first|later|download|upload HOST PORT

The server refuses a request without its own $TOKEN. A client sends its $TOKEN, through the proxy
if it has one, and prints the seconds that its work took: for `later`, those of one request.
"""
import os
import random
import socket
import ssl
import sys
import threading
import time
from base64 import encodebytes
from contextlib import suppress
from io import BufferedReader

from traffic import BLOCK, open_tunnel

MEGABYTES = 256
LATER_REQUESTS = 1000
LOGIN = f"Authorization: Bearer {os.environ.get('TOKEN')}\r\n".encode()
# Text, in which a search for a secret cannot skip as it could among zeros.
CONTENT = encodebytes(random.Random(1).randbytes(BLOCK))[:BLOCK]


def send(peer: ssl.SSLSocket, head: bytes, size: int) -> None:
    peer.sendall(head + b"Content-Length: %d\r\n\r\n" % size + CONTENT[:size % BLOCK])
    for _ in range(size // BLOCK):
        peer.sendall(CONTENT)


def skip(reader: BufferedReader, room: memoryview, left: int) -> None:
    while left:
        size = reader.readinto(room[:left])
        assert size
        left -= size


def receive(reader: BufferedReader, room: memoryview) -> list[bytes]:
    """Returns the lines of the head in small letters, and drops the body."""
    head = []
    while (line := reader.readline()).strip():
        head.append(line.lower())
    skip(reader, room, sum(int(line[15:]) for line in head if line.startswith(b"content-length:")))
    while b"transfer-encoding: chunked\r\n" in head:
        size = int(reader.readline(), 16)
        skip(reader, room, size + 2)
        if not size:
            break
    return head


def answer(context: ssl.SSLContext, client: socket.socket) -> None:
    with suppress(OSError), context.wrap_socket(client, server_side=True) as peer:
        reader, room = peer.makefile("rb"), memoryview(bytearray(BLOCK))
        while head := receive(reader, room):
            has_token = LOGIN.lower() in head
            send(peer, b"HTTP/1.1 200 OK\r\n" if has_token else b"HTTP/1.1 401 No\r\n",
                 int(head[0].split()[1][1:]))


def serve(pem: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = socket.create_server(("127.0.0.1", 0))
    server.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
    print(server.getsockname()[1], flush=True)
    while True:
        threading.Thread(target=answer, args=(context, server.accept()[0])).start()


def run_client(work: str, host: str, port: str) -> None:
    def request(sent: int = 0, wanted: int = 500) -> None:
        send(peer, f"POST /{wanted} HTTP/1.1\r\nHost: {host}:{port}\r\n".encode() + LOGIN, sent)
        assert b" 200 " in receive(reader, room)[0]

    context, room = ssl.create_default_context(), memoryview(bytearray(BLOCK))
    host.encode("idna")  # or the first connection would load that codec
    start = time.perf_counter()
    plain = (open_tunnel(host, port) if "https_proxy" in os.environ
             else socket.create_connection((host, int(port))))
    plain.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
    peer = context.wrap_socket(plain, server_hostname=host)
    reader = peer.makefile("rb")
    request()
    if work != "first":
        start = time.perf_counter()
    if work == "later":
        for _ in range(LATER_REQUESTS):
            request()
    elif work != "first":
        request(**{"sent" if work == "upload" else "wanted": MEGABYTES * BLOCK})
    print((time.perf_counter() - start) / (LATER_REQUESTS if work == "later" else 1))


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    else:
        run_client(*sys.argv[1:])
