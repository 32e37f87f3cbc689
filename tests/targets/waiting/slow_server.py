"""Serves on the listener that it is given. It answers a number slowly, and nothing else ever."""
import socket
import sys
import threading
import time


def answer(client):
    question = client.recv(4096)
    time.sleep(0.1 if question[:1].isdigit() else 1000)
    client.sendall(b"ok\n")
    client.close()


listener = socket.socket(fileno=int(sys.argv[1]))
print("ready", flush=True)
while True:
    threading.Thread(target=answer, args=(listener.accept()[0],)).start()
