#!/usr/bin/env python3
"""Runs a command with a database server that bd accepts, and stops the server afterwards.

    dolt-standin.py MYSQLD COMMAND...

bd wants Dolt, which no package source here offers. Dolt speaks MySQL's protocol, so this starts a
throwaway MySQL and translates the few statements that only Dolt understands. COMMAND finds the
loopback port in TEST_DOLT_PORT. Dolt's history, sync and merges are not imitated.
"""

import getpass
import os
import re
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

# The protocol's command bytes for a query and for preparing one.
CARRIES_SQL = (3, 22)
STARTUP_SECONDS = 120


def to_mysql(sql):
    """The statement that MySQL gets in place of `sql`."""
    words = sql[:200].upper()
    code = re.sub(rb"'(\\.|[^'\\])*'", b"''", sql, flags=re.DOTALL) if b"DOLT_" in sql.upper() else b""
    if re.match(rb"\s*(CALL|(INSERT|REPLACE) (IGNORE )?INTO)\s+DOLT_", words):
        # There is no history to commit to. The client still binds every parameter.
        return b"DO " + b",".join([b"0"] + [b"?"] * code.count(b"?"))
    if words.lstrip().startswith(b"SELECT") and b"FROM DOLT_STATUS" in code.upper():
        empty = {b"dolt_status": (b"table_name", b"staged", b"status"), b"dolt_ignore": (b"pattern", b"ignored")}
        tables = (
            b"%s AS (SELECT %s LIMIT 0)" % (name, b",".join(b"'' AS " + column for column in columns))
            for name, columns in empty.items()
        )
        return b"WITH " + b",".join(tables) + b" " + sql
    if re.match(rb"(\s|--[^\n]*\n)*(CREATE|ALTER) TABLE", sql, re.IGNORECASE):
        # MySQL wants a TEXT column's default in brackets, and cannot index 1,024 characters.
        sql = re.sub(rb"(TEXT (NOT NULL )?DEFAULT )('.*?')", rb"\1(\3)", sql)
        return re.sub(rb"(spec_id VARCHAR)\(\d+\)", rb"\1(700)", sql)
    return sql


def copy(source, sink):
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
    except OSError:
        pass


class Translator(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with socket.socket(socket.AF_UNIX) as mysql:
            mysql.connect(self.server.mysql_socket)
            threading.Thread(target=copy, args=(mysql, self.connection), daemon=True).start()
            try:
                # A packet is three bytes of length, its number within the exchange, and a body.
                while len(head := self.rfile.read(4)) == 4:
                    body = self.rfile.read(int.from_bytes(head[:3], "little"))
                    if head[3] == 0 and body[0] in CARRIES_SQL:
                        body = body[:1] + to_mysql(body[1:])
                    mysql.sendall(len(body).to_bytes(3, "little") + head[3:] + body)
                mysql.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


def wait_for(mysqld, path, log):
    deadline = time.monotonic() + STARTUP_SECONDS
    while mysqld.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0 and probe.recv(1):
                return
        time.sleep(0.1)
    sys.exit(f"MySQL did not start:\n{Path(log).read_text()}")


def main(program, *command):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="dolt-") as folder:
        path, log = f"{folder}/socket", f"{folder}/log"
        settings = [
            program, "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data", f"--log-error={log}",
            "--collation-server=utf8mb4_0900_bin", "--skip-performance-schema", "--skip-log-bin",
            # The data is thrown away, so nothing has to wait for the disk.
            "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=OFF", "--skip-innodb-file-per-table",
        ]
        subprocess.run([*settings, "--initialize-insecure"], check=True)
        mysqld = subprocess.Popen([*settings, f"--socket={path}", "--skip-networking", "--skip-mysqlx"])
        try:
            wait_for(mysqld, path, log)
            server = Server(("127.0.0.1", 0), Translator)
            server.mysql_socket = path
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return subprocess.call(command, env={**os.environ, "TEST_DOLT_PORT": str(server.server_address[1])})
        finally:
            mysqld.kill()
            mysqld.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
