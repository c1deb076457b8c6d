"""Writes small jitdumps and their side files from the specifications alone."""
import struct

V8 = 0xDEADBEEF


def header(padding=0, version=1, machine=62, pid=7):
    return struct.pack("<6I2Q", 0x4A695444, version, 40, machine, padding, pid, 0, 0)


def record(kind, body, time=1):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(address, size, name="f", pid=7, code=None, time=1):
    """Its code index is its address."""
    fields = struct.pack("<II4Q", pid, pid, address, address, size, address)
    return record(0, fields + name.encode() + b"\0" + (code or b"\x90" * size), time)


def move(address, to, size):
    return record(1, struct.pack("<II5Q", 7, 7, to, address, to, size, address))


def debug(address, *entries, file=b"a.js"):
    """An entry is (offset, line), and may go on with a column and its own file."""
    body = struct.pack("<QQ", address, len(entries))
    for entry in entries:
        offset, line, column, name = entry + (0, file)[len(entry) - 2:]
        body += struct.pack("<QII", address + offset, line, column) + name + b"\0"
    return record(2, body + b"\0" * (-len(body) % 8))


def unwinding(size):
    """For the x86-64 code that is loaded next: it pushes rbp, and then an expression finds its frame."""
    start = -(-size // 8) * 8
    common = struct.pack("<II", 20, 0) + bytes.fromhex("017a5200017810011b0c070890010000")
    rules = bytes.fromhex("410e108602430f02761000000000000000")[:15]
    frame = struct.pack("<IIiIB", 28, 28, -start - 32, size, 0) + rules + bytes(4)
    index = struct.pack("<4BiIii", 1, 0x1B, 3, 0x3B, -64, 1, -start - 60, -36)
    data = common + frame + index
    return record(4, struct.pack("<3Q", len(data), len(index), 0) + data)


def notes(*entries):
    """An entry is (kind, code index, the rest)."""
    return struct.pack("<8sIIQQII", b"PCYNOTES", 1, 40, 0, 0, 1, 0) + b"".join(
        struct.pack("<IIQ", kind, 16 + len(rest), index) + rest for kind, index, rest in entries)


def scopes(events, tid=7, thread=1, start=0):
    """One chunk. An event is (kind, time, name), and a count adds 1."""
    body = b"".join(struct.pack("<Q", kind | len(name) << 2 | time << 10) + struct.pack("<Q", 1) * (kind == 3)
                    + name + bytes(-len(name) % 8) for kind, time, name in events)
    return struct.pack("<8s4IQ", b"PCYSCOPE", 1, 32 + len(body), tid, thread, start) + body
