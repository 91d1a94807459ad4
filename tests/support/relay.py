"""A TCP relay on loopback that can go silent, or lead elsewhere, as a proxy does."""

import contextlib
import socket
import threading


class Link:
    def __init__(self, client, port, silence_after):
        self.ends = client, socket.create_connection(("127.0.0.1", port))
        self.silent, self._silence_after = False, silence_after
        for source, target in (self.ends, self.ends[::-1]):
            threading.Thread(target=self._pass, args=(source, target), daemon=True).start()

    def _pass(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.silent |= self._silence_after(data)
                if not self.silent:
                    target.sendall(data)
        if not self.silent:  # a silent link withholds the disconnect too
            self.cut()

    def cut(self):
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay:
    """New links go to `target`. The first that carries `trigger` goes silent from there on."""

    def __init__(self, target):
        self.target, self.links, self.trigger = target, [], None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._accepting = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._accepting.start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._accepting.join(5)
        for link in self.links:
            link.cut()
            for end in link.ends:
                end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.links.append(Link(self._listener.accept()[0], self.target, self._triggered))

    def _triggered(self, data):
        if self.trigger and self.trigger in data:
            self.trigger = None
            return True
        return False

    def silence(self):
        """The links that exist carry nothing more. New ones work."""
        for link in self.links:
            link.silent = True

    def instead_of(self, url):
        return url.replace(f":{self.target}/", f":{self.port}/")
