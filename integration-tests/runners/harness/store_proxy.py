"""Stands before an S3 server, to note its requests, delay them, or answer them wrongly."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class S3Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, target_port: int, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port, self.latency = target_port, latency
        # Each as its method, path and query.
        self.requests: list[str] = []
        # Given a request and the server's status, says which status the client gets.
        self.alter: Callable[[str, int], int] = lambda _, status: status

    def handle_error(self, request: object, client_address: object) -> None:
        # Clients hang up on answers that they no longer need.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            traceback.print_exc()


@contextmanager
def s3_proxy(target_port: int, latency: float = 0) -> Iterator[S3Proxy]:
    with S3Proxy(target_port, latency) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: S3Proxy

    def do_GET(self) -> None:
        request = f"{self.command} {self.path}"
        self.server.requests.append(request)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(self.server.latency)
        with closing(HTTPConnection("127.0.0.1", self.server.target_port)) as connection:
            # The Host header stays, because it is signed.
            connection.request(self.command, self.path, content, dict(self.headers))
            response = connection.getresponse()
            body = response.read()
        headers = {"etag": '"none"', "content-length": str(len(body))}
        headers |= {key.lower(): value for key, value in response.getheaders()}
        self.send_response_only(self.server.alter(request, response.status))
        for key in headers.keys() - {"transfer-encoding", "connection"}:
            self.send_header(key, headers[key])
        self.end_headers()
        self.wfile.write(body)

    do_DELETE = do_HEAD = do_POST = do_PUT = do_GET
