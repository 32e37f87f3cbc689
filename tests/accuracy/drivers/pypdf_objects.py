"""Counts the pages of a PDF file that keeps them in one object stream."""
import io
import struct
import time

import pypdf

SIZE = 400


def stream(number, keys, data):
    head = f"{number} 0 obj\n<< {keys} /Length {len(data)} >>\nstream\n"
    return head.encode() + data + b"\nendstream\nendobj\n"


def document():
    kids = " ".join(f"{3 + i} 0 R" for i in range(SIZE))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>",
               f"<< /Type /Pages /Count {SIZE} /Kids [{kids}] >>",
               *["<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] >>"] * SIZE]
    index = body = ""
    for number, text in enumerate(objects, 1):
        index += f"{number} {len(body)} "
        body += text + "\n"
    count = len(objects)
    header = b"%PDF-1.5\n"
    start = header + stream(count + 1, f"/Type /ObjStm /N {count} /First {len(index)}",
                            (index + body).encode())
    places = [(0, 0, 65535), *((2, count + 1, i) for i in range(count)),
              (1, len(header), 0), (1, len(start), 0)]
    table = stream(count + 2, f"/Type /XRef /Size {len(places)} /W [1 4 2] /Root 1 0 R",
                   b"".join(struct.pack(">BIH", *place) for place in places))
    return start + table + f"startxref\n{len(start)}\n%%EOF\n".encode()


pdf = document()


def work():
    assert len(pypdf.PdfReader(io.BytesIO(pdf)).pages) == SIZE


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
