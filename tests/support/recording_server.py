"""An HTTP server on loopback that records each request and answers as a test says."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def recording_server(answer, tls=None):
    """`answer(request)` gives a status, a JSON value and, optionally, headers. The server has `url` and `requests`.

    With the SSL context `tls`, it speaks HTTPS as `localhost`.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, body=body, client=self.client_address
            )
            status, value, *headers = answer(request)
            requests.append(request)
            reply = json.dumps(value).encode()
            with suppress(OSError):
                self.send_response_only(status)
                for name, text in dict(*headers, **{"Content-Length": str(len(reply))}).items():
                    self.send_header(name, text)
                self.end_headers()
                self.wfile.write(reply)

        do_GET = do_POST = do_PUT = respond  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        origin = "https://localhost" if tls else "http://127.0.0.1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"{origin}:{server.server_port}", requests=requests)
        finally:
            server.shutdown()
