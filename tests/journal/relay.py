"""A TCP relay on loopback, between a store and the tests' own server, that fails on cue."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._cue = None
        self.fired = threading.Event()
        self.deliver_late = threading.Event()
        self.delivered = threading.Event()
        self.flowing = threading.Event()  # cleared, it holds all traffic, as a partition does
        self.flowing.set()
        self.deaf = False  # to notifications
        self.unheard = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.flowing.set()
        self.deliver_late.set()
        _shut(self._listener, *self._sockets)
        for end in (self._listener, *self._sockets):
            end.close()

    def lose(self, what, at):
        """Break the next connection that sends the bytes `at`.

        `request`: the server never gets it. `answer`: it commits, and we never hear so. `late`:
        it reaches the server only on `deliver_late`, long after we gave up on it.
        """
        self._cue = what, at

    def drop(self):
        _shut(*self._sockets)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += client, server
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                cut = threading.Event()
                for pump in (self._up, self._down):
                    threading.Thread(target=pump, args=(client, server, cut), daemon=True).start()

    def _up(self, client, server, cut):
        with contextlib.suppress(OSError):
            while data := client.recv(2**20):
                self.flowing.wait()
                if self._cue and self._cue[1] in data:
                    what, self._cue = self._cue[0], None
                    self.fired.set()
                    if what == "request":
                        break
                    cut.set()
                    if what == "late":
                        _shut(client)
                        self.deliver_late.wait()
                    server.sendall(data)
                    return
                server.sendall(data)
        _shut(client, server)

    def _down(self, client, server, cut):
        with contextlib.suppress(OSError):
            while data := server.recv(2**20):
                self.flowing.wait()
                if cut.is_set():
                    if b"Z\0\0\0\5I" in data:  # ReadyForQuery: the transaction is over
                        self.delivered.set()
                        break
                elif self.deaf and data.startswith(b"A") and b"hivespace_" in data:
                    self.unheard += 1
                else:
                    client.sendall(data)
        _shut(client, server)


def _shut(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
