"""Runs a command beside a second machine, and says which way traffic got through.

Start it in an empty network namespace. The command listens on port 8000, tries 10.9.9.2:8001,
prints a line about that, and waits for the end of its input.
"""

import ctypes
import os
import select
import socket
import subprocess
import sys

CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None)


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


near = os.open("/proc/self/ns/net", os.O_RDONLY)
assert libc.unshare(CLONE_NEWNET) == 0
ip(
    f"link add far type veth peer name near netns /proc/{os.getpid()}/fd/{near}",
    "address add 10.9.9.2/24 dev far",
    "link set far up",
)
server, client = socket.create_server(("10.9.9.2", 8001)), socket.socket()
assert libc.setns(near, CLONE_NEWNET) == 0
ip("address add 10.9.9.1/24 dev near", "link set near up", "link set lo up")

command = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
for line in command.stderr:
    print(line, end="", file=sys.stderr)
    if line in ("reached\n", "cut off\n"):
        break
if client.connect_ex(("10.9.9.1", 8000)) == 0:
    print("traffic: in", flush=True)
if select.select([server], [], [], 0)[0]:
    print("traffic: out", flush=True)
command.communicate()
