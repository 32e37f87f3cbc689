"""Reads the file name of an attachment, which has many semicolons in it."""
import email
import time

SIZE = 2000
name = ";".join(f"part{i}" for i in range(SIZE))
text = f'Content-Disposition: attachment; filename="{name}"\n\nHello.\n'


def work():
    return email.message_from_string(text).get_filename()


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
