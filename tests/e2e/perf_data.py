"""Writes small perf.data files from perf's specification alone, with samples whose sums are known."""
import struct
from pathlib import Path

IP, TID, TIME, READ, CALLCHAIN, PERIOD, IDENTIFIER = 1, 2, 4, 0x10, 0x20, 0x100, 0x10000
GROUP_WITH_IDS = 4 | 8
SAMPLE_ID_ALL, USE_CLOCKID = 1 << 18, 1 << 25
CONTEXT_USER = 2**64 - 512


def padded(text):
    data = text if isinstance(text, bytes) else text.encode()
    return data + bytes(8 - len(data) % 8)


def string(text):
    """As features have them."""
    return struct.pack("<I", len(padded(text))) + padded(text)


def zstd_frame(data, repeats=0, window_log=17):
    """The data as it is, and then so many blocks of 128 KB of the byte 8, which cost 4 bytes each."""
    stored = struct.pack("<I", len(data) << 3)[:3] + data
    repeated = struct.pack("<I", 1 << 20 | 2)[:3] + b"\x08"
    return b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3]) + stored + repeated * repeats


def compressed(part):
    """The record for part of the one zstd stream that a recording has."""
    return struct.pack("<IHH", 81, 0, 8 + len(part)) + part


class PerfData:
    """Events are (type, config), and event n has the sample id n + 1."""

    def __init__(self, events=((1, 0),), fields=0, attr_size=128):
        self.events, self.attr_size, self.records = events, attr_size, []
        self.fields = IP | TID | TIME | PERIOD | IDENTIFIER | fields

    def add(self, kind, body, misc=2):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def side_band(self, kind, body, pid, time, misc=2):
        self.add(kind, body + struct.pack("<IIQQ", pid, pid, time, 1), misc)

    def comm(self, pid, name, time=0, tid=None, is_exec=False):
        self.side_band(3, struct.pack("<II", pid, tid or pid) + padded(name), pid, time, is_exec << 13)

    def fork(self, pid, parent, time):
        self.side_band(7, struct.pack("<IIIIQ", pid, parent, pid, parent, time), pid, time)

    def map(self, pid, start, size, path="//anon", time=0):
        body = struct.pack("<IIQQQ24xII", pid, pid, start, size, 0, 5, 2) + padded(path)
        self.side_band(10, body, pid, time)

    def map_kernel(self, text, size):
        body = struct.pack("<iIQQQ", -1, 0, text, size, text) + padded("[kernel.kallsyms]_text")
        self.side_band(1, body, 0, 0, misc=1)

    def sample_kernel(self, ip):
        self.add(9, struct.pack("<QQIIQQ", 1, ip, 7, 7, 1, 1), misc=1)

    def sample(self, pid, ip, time, period=1, event=0, tid=None, callers=(), counts=()):
        body = struct.pack("<QQIIQQ", event + 1, ip, pid, tid or pid, time, period)
        if self.fields & READ:
            body += struct.pack("<Q", len(counts))
            body += b"".join(struct.pack("<QQ", count, n + 1) for n, count in enumerate(counts))
        if self.fields & CALLCHAIN:
            chain = [CONTEXT_USER, ip, *callers]
            body += struct.pack(f"<Q{len(chain)}Q", len(chain), *chain)
        self.add(9, body)

    def attr(self, kind, config):
        attr = struct.pack("<IIQQQQQ44xi", kind, self.attr_size, config, 1, self.fields,
                           GROUP_WITH_IDS if self.fields & READ else 0, SAMPLE_ID_ALL | USE_CLOCKID, 1)
        return attr.ljust(self.attr_size, b"\0")

    def piped(self):
        """The bytes that 'perf record -o -' would give."""
        attrs = (self.attr(*event) + struct.pack("<Q", n + 1) for n, event in enumerate(self.events))
        return (struct.pack("<8sQ", b"PERFILE2", 16)
                + b"".join(struct.pack("<IHH", 64, 0, 8 + len(attr)) + attr for attr in attrs)
                + b"".join(self.records))

    def write(self, path="perf.data", notes=(), features=()):
        """Notes are perfcy's, each "key=value". Features are pairs of a number and its bytes, in order."""
        entries = b"".join(note.encode() + b"\0" for note in notes)
        noted = padded(struct.pack("<8sII", b"PERFCY", 1, len(entries)) + entries) if notes else b""
        ids = b"".join(struct.pack("<Q", n + 1) for n in range(len(self.events)))
        attrs = b"".join(self.attr(*event) + struct.pack("<QQ", 104 + len(noted) + 8 * n, 8)
                         for n, event in enumerate(self.events))
        data, start = b"".join(self.records), 104 + len(noted + ids)
        header = struct.pack("<8s6Q16xQ24x", b"PERFILE2", 104, self.attr_size + 16, start, len(attrs),
                             start + len(attrs), len(data), sum(1 << number for number, _ in features))
        front, index, contents = header + noted + ids + attrs + data, b"", b""
        for _, feature in features:
            index += struct.pack("<QQ", len(front) + 16 * len(features) + len(contents), len(feature))
            contents += feature
        Path(path).write_bytes(front + index + contents)


# No process has this pid, so no perf map in /tmp has its name.
PID = 1 << 23


def with_functions(*names, **options):
    """A recording of one process whose nth function is at 0x1000 * (n + 1), by a perf map beside it."""
    lines = (b"%x 1000 %s\n" % (0x1000 * (n + 1), name if isinstance(name, bytes) else name.encode())
             for n, name in enumerate(names))
    Path(f"perf-{PID}.map").write_bytes(b"".join(lines))
    data = PerfData(**options)
    data.comm(PID, "program")
    data.map(PID, 0x1000, 0x1000 * len(names))
    return data
