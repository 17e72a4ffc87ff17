"""Usage: delay.py SECONDS HOST PORT

Relays stdin and stdout to a TCP port, and delays each direction. It is a ProxyCommand for ssh.
"""

import os
import queue
import socket
import sys
import threading
import time


def relay(source: int, target: int, delay: float) -> None:
    pieces: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def read() -> None:
        while piece := os.read(source, 1 << 16):
            pieces.put((time.monotonic() + delay, piece))
        pieces.put((time.monotonic() + delay, b""))

    threading.Thread(target=read, daemon=True).start()
    while True:
        due, piece = pieces.get()
        time.sleep(max(due - time.monotonic(), 0))
        if not piece:
            os._exit(0)
        while piece:
            piece = piece[os.write(target, piece):]


def main() -> None:
    delay, host, port = sys.argv[1:]
    with socket.create_connection((host, int(port))) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=relay, args=(0, peer.fileno(), float(delay)), daemon=True).start()
        relay(peer.fileno(), 1, float(delay))


if __name__ == "__main__":
    main()
