# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Servers on loopback: of files, under wrk and idle, and of keys, under redis-benchmark."""

import contextlib
import csv
import http.client
import math
import os
import random
import re
import resource
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

from contenders import JAVA, TIMEOUT_S, Contender, Failure, Figures, Options, output_of

HOST = "127.0.0.1"
SITE, STORES = Path("data/site"), Path("data/stores")
TOMCAT_JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"

NGINX_SETTINGS = """
daemon off;
user root;
pid nginx.pid;
worker_processes auto;
events { worker_connections 16384; }
http {
    access_log off;
    sendfile on;
    keepalive_requests 1000000000;
    open_file_cache %(cache)s;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen %(host)s:%(port)d reuseport; root %(site)s; }
}
"""


def contents(length: int) -> bytes:
    return random.Random(length).randbytes(length)


class Server(Contender):
    """A process, perhaps with children, that listens on a port."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.process: subprocess.Popen[bytes] | None = None
        self.port = 0

    def prepare(self) -> list[str]:
        """Makes what the server needs, and returns its command."""
        raise NotImplementedError

    def start(self) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        with socket.create_server((HOST, 0)) as unused:
            self.port = unused.getsockname()[1]
        self.process = subprocess.Popen(self.prepare(), stdout=subprocess.DEVNULL, process_group=0)
        deadline = time.monotonic() + TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionRefusedError):
                socket.create_connection((HOST, self.port), TIMEOUT_S).close()
                return
            time.sleep(0.02)
        raise Failure("the server did not start")

    def close(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def pids(self) -> list[int]:
        assert self.process
        return [int(pid) for pid in output_of("pgrep", "--pgroup", str(self.process.pid)).split()]

    def cpu_ns(self) -> int:
        """Of all its threads. A clock's id is made as clock_getcpuclockid() makes it."""
        return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in self.pids())


class WebServer(Server):
    """It serves the files in SITE, each of which is named for its length."""

    WARM_UP_S = 1

    def connection_after_a_request(self, length: int = 5) -> socket.socket:
        client = http.client.HTTPConnection(HOST, self.port, TIMEOUT_S)
        client.request("GET", f"/{length}")
        reply = client.getresponse()
        if reply.status != 200 or reply.read() != contents(length):
            raise Failure(f"the server gave status {reply.status}, and not the file")
        connection: socket.socket = client.sock
        # Closing it then leaves nothing in TIME_WAIT, where so many would use up the ports.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return connection

    def bytes_in_use(self) -> int:
        said = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.pids())
        return 1024 * sum(map(int, re.findall(r"^Rss: *(\d+)", said, re.MULTILINE)))

    def under_wrk(self, connections: int, length: int, seconds: int) -> Figures:
        self.connection_after_a_request(length).close()
        before = self.cpu_ns()
        url = f"http://{HOST}:{self.port}/{length}"
        said = output_of("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", url)
        requests = int(re.findall(r"(\d+) requests in", said)[0])
        if not requests or re.search("Non-2xx|Socket errors", said):
            raise Failure(said)
        tail, unit = re.findall(r" 99% +([\d.]+)(\w+)", said)[0]
        return {
            "rate": float(re.findall(r"Requests/sec: *(\S+)", said)[0]),
            "latency_p99_ns": float(tail) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit],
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
        length = options.get("length", 5)
        SITE.mkdir(parents=True, exist_ok=True)
        if not (SITE / str(length)).exists():
            (SITE / str(length)).write_bytes(contents(length))
        if load == "idle-connections":
            return self.with_idle_connections(options["size"])
        if not self.process:
            self.start()
            self.under_wrk(options["size"], length, self.WARM_UP_S)
        return self.under_wrk(options["size"], length, math.ceil(options["ms"] / 1000))


class Httpd(WebServer):
    def __init__(self) -> None:
        super().__init__("twq")

    def prepare(self) -> list[str]:
        return ["../examples/httpd", "--port", str(self.port), str(SITE)]


class Nginx(WebServer):
    def __init__(self, caches: bool = False) -> None:
        super().__init__("caching nginx" if caches else "nginx")
        self.caches = caches

    def prepare(self) -> list[str]:
        folder = Path("data", self.name).resolve()
        cache = "max=1000" if self.caches else "off"
        values = {"host": HOST, "port": self.port, "site": SITE.resolve(), "cache": cache}
        folder.mkdir(exist_ok=True)
        (folder / "nginx.conf").write_text(NGINX_SETTINGS % values)
        return ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]


class Tomcat(WebServer):
    WARM_UP_S = 15

    def __init__(self) -> None:
        super().__init__("Tomcat")

    def prepare(self) -> list[str]:
        return [*JAVA, "-cp", f"classes:{TOMCAT_JARS}", "FileServer", str(self.port), str(SITE)]

    def bytes_in_use(self) -> int:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, TIMEOUT_S)) as client:
            client.request("GET", "/memory")
            return int(client.getresponse().read())


class Store(Server):
    """It syncs each write to a log in its folder before it answers."""

    KEYS = 10_000

    def empty_folder(self) -> Path:
        folder = STORES / self.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def benchmark(self, load: str, clients: int, count: int, *more: str) -> Figures:
        before = self.cpu_ns()
        command = f"redis-benchmark -h {HOST} -p {self.port} -t {load} -c {clients} -n {count}"
        # It warns of a server that has no CONFIG, and fails at any error in the load itself.
        said = subprocess.check_output([*command.split(), "-r", str(self.KEYS), "--csv", *more],
                                       stderr=subprocess.DEVNULL, text=True, timeout=TIMEOUT_S)
        row = next(csv.DictReader(said.splitlines()))
        return {
            "rate": float(row["rps"]),
            "latency_p99_ns": float(row["p99_latency_ms"]) * 1e6,
            "cpu_ns": (self.cpu_ns() - before) / count,
        }

    def measure(self, load: str, options: Options) -> Figures:
        if not self.process:
            self.start()
            self.benchmark("set", 50, 10 * self.KEYS, "-P", "100")
        return self.benchmark(load, options["size"], options["count"])


class Kvd(Store):
    def __init__(self) -> None:
        super().__init__("twq")

    def prepare(self) -> list[str]:
        return ["../examples/kvd", str(self.empty_folder() / "log"), f"port={self.port}"]


class Redis(Store):
    def __init__(self) -> None:
        super().__init__("Redis")

    def prepare(self) -> list[str]:
        durably = "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0".split()
        return ["redis-server", "--bind", HOST, "--port", str(self.port), "--save", "",
                "--dir", str(self.empty_folder()), *durably]
