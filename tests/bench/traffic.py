"""Both ends of the network group's traffic. A client prints the seconds that its work took.

Usage: traffic.py serve
       traffic.py download|upload|connect|hold HOST PORT [proxy]
"""
import base64
import os
import resource
import socket
import sys
import threading
import time
from typing import Callable
from urllib.parse import unquote, urlsplit

BLOCK = 1 << 20
BLOCKS = 512
CONNECTIONS = 1000
Connect = Callable[[], socket.socket]


def send_all(peer: socket.socket) -> None:
    block = bytes(BLOCK)
    for _ in range(BLOCKS):
        peer.sendall(block)


def receive_all(peer: socket.socket) -> None:
    buffer, left = bytearray(BLOCK), BLOCK * BLOCKS
    while left:
        size = peer.recv_into(buffer)
        assert size
        left -= size


def answer(client: socket.socket) -> None:
    with client:
        while order := client.recv(1):
            if order == b"d":
                return send_all(client)
            if order == b"u":
                receive_all(client)
            client.sendall(b"!")


def serve() -> None:
    server = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(server.getsockname()[1], flush=True)
    while True:
        threading.Thread(target=answer, args=(server.accept()[0],)).start()


def ping(peer: socket.socket) -> socket.socket:
    peer.sendall(b"p")
    assert peer.recv(1) == b"!"
    return peer


def download(connect: Connect) -> None:
    with connect() as peer:
        peer.sendall(b"d")
        receive_all(peer)


def upload(connect: Connect) -> None:
    with connect() as peer:
        peer.sendall(b"u")
        send_all(peer)
        assert peer.recv(1) == b"!"


def one_by_one(connect: Connect) -> None:
    for _ in range(CONNECTIONS):
        ping(connect()).close()


def hold(connect: Connect) -> None:
    for peer in [connect() for _ in range(CONNECTIONS)]:
        ping(peer)


def open_tunnel(host: str, port: str) -> socket.socket:
    proxy, login = urlsplit(os.environ["https_proxy"]), ""
    if proxy.password:
        pair = unquote(f"{proxy.username}:{proxy.password}").encode()
        login = f"Proxy-Authorization: Basic {base64.b64encode(pair).decode()}\r\n"
    peer = socket.create_connection((proxy.hostname, proxy.port or 80))
    peer.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n{login}\r\n".encode())
    assert b" 200 " in peer.recv(999)
    return peer


def run_client(work: str, host: str, port: str, proxied: str = "") -> None:
    def connect() -> socket.socket:
        return open_tunnel(host, port) if proxied else socket.create_connection((host, int(port)))

    start = time.perf_counter()
    {"download": download, "upload": upload, "connect": one_by_one, "hold": hold}[work](connect)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if sys.argv[1] == "serve":
        serve()
    else:
        run_client(*sys.argv[1:])
