"""Usage: request.py CLIENT HOST

Logs in to tools/service.py with that library, as its own manual would, and prints the answer.
"""
import os
import sys
from importlib import import_module

HOST = sys.argv[2]
URL = f"https://{HOST}/login"
LOGIN = f"Bearer {os.environ['TOKEN']}"


def with_requests() -> object:
    return import_module("requests").get(URL, auth=("me", os.environ["TOKEN"])).text


def with_httpx(version: str = "HTTP/1.1") -> object:
    with import_module("httpx").Client(http2=version == "HTTP/2") as client:
        response = client.get(URL, headers={"Authorization": LOGIN})
    assert response.http_version == version
    return response.text


def with_grpc() -> object:
    """The second message goes only after the answer to the first, so neither may be held back."""
    grpc, outgoing = import_module("grpc"), import_module("queue").Queue()
    with grpc.secure_channel(HOST, grpc.ssl_channel_credentials()) as channel:
        answers = channel.stream_stream("/service/Talk")(
            iter(outgoing.get, None), metadata=[("authorization", LOGIN)], timeout=30)
        outgoing.put(b"first")
        assert next(answers).startswith(b"first")
        outgoing.put(b"hello")
        outgoing.put(None)
        return b"".join(answers).decode()


def with_websockets() -> object:
    connect = import_module("websockets.sync.client").connect
    with connect(f"wss://{HOST}/socket", additional_headers={"Authorization": LOGIN}) as link:
        link.send("hello")
        return link.recv()


def with_boto3() -> object:
    """S3 states its body's hash, and Lambda does not and has its path encoded twice."""
    boto3 = import_module("boto3")
    storage, functions = (boto3.client(name, endpoint_url=f"https://{HOST}")
                          for name in ("s3", "lambda"))
    storage.put_object(Bucket="my_bucket", Key="a b/\u00e9+.txt", Body=bytes(200000))
    storage.get_object(Bucket="my_bucket", Key="a b", VersionId="x/y z")["Body"].read()
    answer = functions.invoke(FunctionName="shop:live", Payload=b"{}")
    return answer["Payload"].read().decode()


CLIENTS = {"requests": with_requests, "httpx": with_httpx, "httpx2": lambda: with_httpx("HTTP/2"),
           "grpc": with_grpc, "websockets": with_websockets, "boto3": with_boto3}
print(CLIENTS[sys.argv[1]]())  # type: ignore[operator]
