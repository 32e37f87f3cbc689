"""One thread computes. Two more do next to nothing, and need the GIL back each time."""
import os
import sys
import threading


def compute():
    while True:
        sum(range(300000))  # HOLDS


def answer():
    while True:
        os.getcwd()


def stuck(first, second, both_hold):
    first.acquire()
    both_hold.wait()
    second.acquire()  # STUCK


if sys.argv[1] == "deadlock":
    a, b, barrier = threading.Lock(), threading.Lock(), threading.Barrier(3)
    work = [(stuck, (a, b, barrier)), (stuck, (b, a, barrier))]
else:
    barrier = threading.Barrier(1)
    work = [(answer, ()), (answer, ()), (compute, ())]
for function, args in work:
    threading.Thread(target=function, args=args).start()
barrier.wait()
print("ready", flush=True)
