"""A service that wants a token, over HTTP/1.1 and HTTP/2. Run it in the network of servers.py.

Usage: service.py DIRECTORY, which holds service.pem and `token`. It gets `requests`, with a line of
JSON for each, and `serving`. It listens on ADDRESS:443 and :80, and on 127.0.0.1:8443 and :8081.

    /echo/HOW        answers with the request's Authorization, in one of the ways of echo()
    /redirect        leads to other.test, with the Authorization in the query
    /bytes/N         N bytes; /sum gives the SHA-256 of the request's body
    /events          sends one event, and the next after a request for /release
    /socket          a WebSocket that answers each message with it and the Authorization
    /service/Talk    the same in gRPC
    /OWNER/NAME.git  the repositories below DIRECTORY/git
    anything else    200 with the token, or with AWS's signature by it, and 401 without
"""
import base64
import gzip
import hashlib
import hmac
import http.server
import json
import os
import re
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Iterator
from urllib.parse import quote

import h2.config  # type: ignore[import]
import h2.connection  # type: ignore[import]
import h2.events  # type: ignore[import]
import h2.exceptions  # type: ignore[import]

ADDRESS = "192.0.2.20"
TOP = Path(sys.argv[1])
RELEASED = threading.Semaphore(0)
Fields = dict[str, str]


@dataclass
class Response:
    body: bytes | Iterable[bytes] = b""
    status: int = 200
    fields: Fields = field(default_factory=dict)


def record(method: str, path: str, fields: Fields, body: bytes) -> None:
    with open(TOP / "requests", "a") as file:
        print(json.dumps({"line": f"{method} {path}", "body": body[:999].decode("latin-1"),
                          "has_token": has_token(method, path, fields, body), **fields}), file=file)


def is_signed_with(key: str, method: str, target: str, fields: Fields, body: bytes) -> bool:
    """By version 4 of AWS's signatures, for a client that encodes its query as that asks."""
    stated = dict(re.findall(r"(\w+)=([^, ]+)", fields["authorization"]))
    scope, names = stated["Credential"].partition("/")[2], stated["SignedHeaders"]
    path, _, query = target.partition("?")
    fields = {"host": fields.get(":authority", ""), **fields}
    request = "\n".join([
        method, path if "/s3/" in scope else quote(path), "&".join(sorted(query.split("&"))),
        *(f"{name}:{fields.get(name)}" for name in names.split(";")), "", names,
        fields.get("x-amz-content-sha256", hashlib.sha256(body).hexdigest())])
    text = "\n".join(["AWS4-HMAC-SHA256", fields["x-amz-date"], scope,
                      hashlib.sha256(request.encode()).hexdigest()])
    link = f"AWS4{key}".encode()
    for part in [*scope.split("/"), text]:
        link = hmac.digest(link, part.encode(), "sha256")
    return bool(link.hex() == stated["Signature"])


def has_token(method: str, path: str, fields: Fields, body: bytes) -> bool:
    token = (TOP / "token").read_text().strip()
    login = fields.get("authorization", "") + fields.get("x-api-key", "")
    if login.startswith("AWS4-"):
        return is_signed_with(token, method, path, fields, body)
    if login.startswith("Basic "):
        login = base64.b64decode(login[6:]).decode()
    return token in login


def slowly(content: bytes) -> Iterator[bytes]:
    """The pause makes it likely that each byte is a read of its own."""
    for index in range(len(content)):
        yield content[index:index + 1]
        time.sleep(0.001)


def echo(how: str, fields: Fields) -> Response:
    login = fields.get("authorization", "")
    text = f"you sent {login}\n".encode()
    packed = {"content-encoding": "gzip"}
    return {
        "plain": Response(text, fields={"x-echo": login}),
        "split": Response(slowly(text)),
        "gzip": Response(gzip.compress(text), fields=packed),
        "split-gzip": Response(slowly(gzip.compress(text[:30]) + gzip.compress(text[30:])),
                               fields=packed),
        "stored": Response(gzip.compress(b"no secret\n", mtime=0), fields=packed),
        "deflate": Response(slowly(zlib.compress(text)), fields={"content-encoding": "deflate"}),
        "brotli": Response(text, fields={"content-encoding": "br"}),
    }[how]


def events() -> Iterator[bytes]:
    yield b"data: first\n"
    RELEASED.acquire()
    yield b"data: second\n"


def serve_git(method: str, path: str, fields: Fields, body: bytes) -> Response:
    path, _, query = path.partition("?")
    variables = {
        "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(TOP / "git"), "REMOTE_USER": "me",
        "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path, "QUERY_STRING": query,
        "REQUEST_METHOD": method, "CONTENT_TYPE": fields.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": fields.get("content-encoding", ""),
        "GIT_PROTOCOL": fields.get("git-protocol", ""), "GIT_CONFIG_GLOBAL": str(TOP / "gitconfig")}
    output = subprocess.run(["git", "http-backend"], input=body, env=variables,
                            capture_output=True).stdout
    head, _, content = output.partition(b"\r\n\r\n")
    stated = dict(line.lower().split(": ", 1) for line in head.decode().splitlines())
    return Response(content, int(stated.pop("status", "200")[:3]), stated)


def answer(method: str, path: str, fields: Fields, body: bytes) -> Response:
    record(method, path, fields, body)
    first, _, rest = path[1:].partition("/")
    if first == "echo":
        return echo(rest, fields)
    if first == "redirect":
        token = fields["authorization"].split()[-1]
        return Response(status=302, fields={"location": f"https://other.test/landed?t={token}"})
    if first == "bytes":
        return Response(hashlib.shake_128().digest(int(rest)))
    if first == "sum":
        return Response(hashlib.sha256(body).hexdigest().encode() + b"\n")
    if first == "events":
        return Response(events())
    if first == "release":
        RELEASED.release()
        return Response()
    if not has_token(method, path, fields, body):
        return Response(b'{"login":null}\n', 401, {"www-authenticate": 'Basic realm="service"'})
    if ".git/" in path:
        return serve_git(method, path, fields, body)
    if method == "PUT":
        return Response()
    return Response(b'{"username":"me"}\n', fields={"content-type": "application/json"})


class Http1(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def read_body(self) -> bytes:
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def talk(self, fields: Fields) -> None:
        """Each byte of an answer is a frame, and a ping comes between them."""
        record("GET", self.path, fields, b"")
        key = fields["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                         b"Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
                         % base64.b64encode(hashlib.sha1(key.encode()).digest()))
        while (head := self.rfile.read(6)) and head[0] != 0x88:
            masked = self.rfile.read(head[1] & 0x7f)
            if head[0] != 0x81:
                continue
            text = bytes(byte ^ head[2 + index % 4] for index, byte in enumerate(masked))
            text += b" " + fields["authorization"].encode()
            self.wfile.write(b"\x01\0\x89\0" + b"".join(b"\0\1%c" % byte for byte in text)
                             + b"\x80\0")
        self.wfile.write(b"\x88\0")
        self.close_connection = True

    def do_GET(self) -> None:
        fields = {name.lower(): value for name, value in self.headers.items()}
        if fields.get("upgrade", "").lower() == "websocket":
            return self.talk(fields)
        response = answer(self.command, self.path, fields, self.read_body())
        self.send_response(response.status)
        for name, value in response.fields.items():
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else response.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in response.body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_POST = do_PUT = do_DELETE = do_HEAD = do_GET


class Http2:
    """Each response is sent by a thread of its own. They take turns through `turn`."""

    def __init__(self, client: ssl.SSLSocket) -> None:
        self.client, self.turn = client, threading.Condition()
        self.h2 = h2.connection.H2Connection(
            h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        self.requests: dict[int, tuple[Fields, bytearray]] = {}

    def flush(self) -> None:
        self.client.sendall(self.h2.data_to_send())

    def send(self, stream: int, content: bytes) -> None:
        view = memoryview(content)
        while view:
            with self.turn:
                self.turn.wait_for(lambda: bool(self.h2.local_flow_control_window(stream)))
                size = min(self.h2.local_flow_control_window(stream), 16384)
                self.h2.send_data(stream, bytes(view[:size]))
                self.flush()
            view = view[size:]

    def respond(self, stream: int, fields: Fields, body: bytes) -> None:
        response = answer(fields[":method"], fields[":path"], fields, body)
        if isinstance(response.body, bytes):
            response.fields["content-length"] = str(len(response.body))
            response.body = [] if fields[":method"] == "HEAD" else [response.body]
        with suppress(OSError, h2.exceptions.H2Error):
            with self.turn:
                self.h2.send_headers(stream, [(":status", str(response.status)),
                                              *response.fields.items()])
            for chunk in response.body:
                self.send(stream, chunk)
            with self.turn:
                self.h2.end_stream(stream)
                self.flush()

    def talk(self, event: Any, fields: Fields, pending: bytearray) -> None:
        login = fields.get("authorization", "")
        if isinstance(event, h2.events.RequestReceived):
            record("POST", fields[":path"], fields, b"")
            self.h2.send_headers(event.stream_id,
                                 [(":status", "200"), ("content-type", "application/grpc")])
        while len(pending) >= (end := 5 + int.from_bytes(pending[1:5], "big")):
            text = pending[5:end] + b" " + login.encode()
            del pending[:end]
            self.h2.send_data(event.stream_id, len(text).to_bytes(5, "big") + text)
        if isinstance(event, h2.events.StreamEnded):
            self.h2.send_headers(event.stream_id, [("grpc-status", "0"), ("x-echo", login)],
                                 end_stream=True)

    def take(self, event: Any) -> None:
        if isinstance(event, h2.events.RequestReceived):
            self.requests[event.stream_id] = dict(event.headers), bytearray()
        elif isinstance(event, h2.events.DataReceived):
            self.requests[event.stream_id][1].extend(event.data)
            self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif not isinstance(event, h2.events.StreamEnded):
            return
        fields, body = self.requests[event.stream_id]
        if fields[":path"] == "/service/Talk":
            self.talk(event, fields, body)
        elif isinstance(event, h2.events.StreamEnded):
            threading.Thread(target=self.respond,
                             args=(event.stream_id, fields, bytes(body))).start()

    def serve(self) -> None:
        self.h2.initiate_connection()
        while self.client.pending() or select.select([self.client], [], []):
            with self.turn:
                if not (data := self.client.recv(65536)):
                    return
                for event in self.h2.receive_data(data):
                    self.take(event)
                self.flush()
                self.turn.notify_all()


def handle(client: socket.socket, is_secure: bool) -> None:
    with suppress(OSError, ValueError, h2.exceptions.H2Error):
        if is_secure:
            client = secure = TLS.wrap_socket(client, server_side=True)
        with client:
            if is_secure and secure.selected_alpn_protocol() == "h2":
                Http2(secure).serve()
            else:
                Http1(client, ("", 0), None)  # type: ignore[arg-type]


def listen(address: str, port: int, is_secure: bool) -> None:
    def accept() -> None:
        while True:
            threading.Thread(target=handle, args=(server.accept()[0], is_secure)).start()

    server = socket.socket()
    server.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
    server.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
    server.bind((address, port))
    server.listen(256)
    threading.Thread(target=accept).start()


TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(TOP / "service.pem")
TLS.set_alpn_protocols(["h2", "http/1.1"])
listen(ADDRESS, 443, True)
listen(ADDRESS, 80, False)
listen("192.0.2.10", 8443, True)  # where the upstream proxy of servers.py leads
listen("127.0.0.1", 8443, True)
listen("127.0.0.1", 8081, False)
(TOP / "serving").touch()
threading.Event().wait()
