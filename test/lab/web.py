"""A threaded HTTP server on loopback, under the fault proxy and the webhook receiver."""

import contextlib
import http.server
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Mapping
from typing import Any


class Exchange(http.server.BaseHTTPRequestHandler):
    """One request, read to its end, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "WebServer"

    def do_GET(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.on_request(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(status)
        for name, value in {"Date": self.date_time_string(), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, status: int, body: bytes = b"", headers: Mapping[str, str] = {}) -> None:
        self.begin(status, {**headers, "Content-Length": str(len(body))})
        self.wfile.write(body)

    def begin_stream(self, headers: Mapping[str, str]) -> None:
        self.begin(200, {**headers, "Transfer-Encoding": "chunked"})

    def stream(self, chunk: bytes) -> None:
        """An empty chunk ends the stream."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def hang_up(self) -> None:
        self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        pass


def cut(connection: socket.socket) -> None:
    """Ends a connection on which another thread may be blocked."""
    with contextlib.suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class WebServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self,
        on_request: Callable[[Exchange], None],
        tls: ssl.SSLContext | None = None,
        host: str = "127.0.0.1",
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Exchange)
        self.on_request = on_request
        self.tls = tls
        self.host = host
        self.port: int = self.server_address[1]
        self._connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Clients are killed in mid-request on purpose.
        with contextlib.suppress(OSError):
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            self._connections.add(request)
            try:
                with request:
                    Exchange(request, client_address, self)
            finally:
                self._connections.discard(request)

    def cut_connections(self) -> None:
        for connection in list(self._connections):
            cut(connection)

    def close(self) -> None:
        self.shutdown()
        self.cut_connections()
        self.server_close()
