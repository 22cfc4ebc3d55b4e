# SPDX-License-Identifier: GPL-2.0 OR MIT
"""HTTP servers on loopback, under wrk and with idle connections."""

import contextlib
import http.client
import math
import re
import resource
import socket
import struct
import subprocess
import time
from pathlib import Path

from contenders import JAVA, TIMEOUT_S, Contender, Failure, Figures, Options, output_of

HOST = "127.0.0.1"
SITE, PAGE, BODY = Path("data/site"), "hello.txt", b"hello"
TOMCAT_JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"


class Server(Contender):
    """A command with {port} in it, which serves BODY as PAGE."""

    WARM_UP_S = 1

    def __init__(self, name: str, *command: str) -> None:
        super().__init__(name)
        self.command = command
        self.process: subprocess.Popen[bytes] | None = None
        self.port = self.pid = 0

    def start(self) -> None:
        SITE.mkdir(parents=True, exist_ok=True)
        (SITE / PAGE).write_bytes(BODY)
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        with socket.create_server((HOST, 0)) as unused:
            self.port = unused.getsockname()[1]
        command = [word.format(port=self.port) for word in self.command]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        self.pid = self.process.pid
        deadline = time.monotonic() + TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionRefusedError), self.connection_after_a_request():
                return
            time.sleep(0.02)
        raise Failure("the server did not start")

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def connection_after_a_request(self) -> socket.socket:
        client = socket.create_connection((HOST, self.port), TIMEOUT_S)
        # Closing it then leaves nothing in TIME_WAIT, where so many would use up the ports.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.sendall(f"GET /{PAGE} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
        reply = client.recv(4096)
        if not (reply.startswith(b"HTTP/1.1 200") and reply.endswith(b"\r\n\r\n" + BODY)):
            raise Failure(f"the server replied {reply!r}")
        return client

    def cpu_ns(self) -> int:
        """Of all its threads. The clock's id is made as clock_getcpuclockid() makes it."""
        return time.clock_gettime_ns(~self.pid << 3 | 2)

    def bytes_in_use(self) -> int:
        said = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return 1024 * int(re.findall(r"Rss: *(\d+)", said)[0])

    def under_wrk(self, connections: int, seconds: int) -> Figures:
        before = self.cpu_ns()
        url = f"http://{HOST}:{self.port}/{PAGE}"
        said = output_of("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", url)
        requests = int(re.findall(r"(\d+) requests in", said)[0])
        if not requests or re.search("Non-2xx|Socket errors", said):
            raise Failure(said)
        return {
            "rate": float(re.findall(r"Requests/sec: *(\S+)", said)[0]),
            "cpu_ns": (self.cpu_ns() - before) / requests,
        }

    def with_idle_connections(self, count: int) -> Figures:
        with contextlib.ExitStack() as stack:
            stack.callback(self.close)
            self.start()
            # What is there however few the connections, such as workers, is not counted.
            for _ in range(300):
                self.connection_after_a_request().close()
            bytes_before = self.bytes_in_use()
            clients = [stack.enter_context(self.connection_after_a_request()) for _ in range(count)]
            bytes_each = (self.bytes_in_use() - bytes_before) / count
            time.sleep(0.5)
            cpu_before = self.cpu_ns()
            time.sleep(1)
            cpu_ns = self.cpu_ns() - cpu_before
            for client in clients:
                client.setblocking(False)
                with contextlib.suppress(BlockingIOError):
                    raise Failure(f"an idle connection got {client.recv(1)!r}")
        return {"bytes": bytes_each, "cpu_ns_per_s": cpu_ns}

    def measure(self, load: str, options: Options) -> Figures:
        if load == "idle-connections":
            return self.with_idle_connections(options["size"])
        if not self.process:
            self.start()
            self.under_wrk(options["size"], self.WARM_UP_S)
        return self.under_wrk(options["size"], math.ceil(options["ms"] / 1000))


class Tomcat(Server):
    WARM_UP_S = 15

    def __init__(self) -> None:
        super().__init__("Tomcat", *JAVA, "-cp", f"classes:{TOMCAT_JARS}", "Hello", "{port}")

    def bytes_in_use(self) -> int:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, TIMEOUT_S)) as client:
            client.request("GET", "/memory")
            return int(client.getresponse().read())
