"""frames.py MODE: Python stacks with known answers. Lines that the tests look for are marked."""

import asyncio
import ctypes
import sys
import threading
import time


class Order:
    def total(self, rate, *extras, cached=False, **options):
        return größe(rate)  # TOTAL


def größe(wert):
    print("ready", flush=True)
    while True: pass  # SPIN # noqa: E701


def values(text, wide, data, number, big, real, flag, nothing, items, table, group, order, shared):
    def closure():
        return shared
    order.total(0.5, 1, 2, cached=True)  # VALUES


def numbers(limit):
    yield größe(limit)  # YIELD


async def fetch(url):
    await asyncio.sleep(0)
    return list(numbers(7))  # FETCH


async def serve():
    await fetch("/cart")  # SERVE


def crunch(name):
    while True:
        pass


def nap(seconds):
    time.sleep(seconds)  # NAP


def callback(number):
    return größe(number)


def small(a, b):
    return a


def generated(a):
    yield a


def churn():
    print("ready", flush=True)
    while True:
        small(11, "eleven")  # SMALL
        list(map(small, [11], ["eleven"]))  # MAPPED
        next(generated(12))  # GENERATED


def main(mode):
    if mode == "values":
        values('a"\n', "é漢🙂", b"\0z", -42, 2 ** 100, 0.1, True, None, [1, 2, 3], {1: 2}, {4, 5},
               Order(), "in a cell")
    elif mode == "coroutine":
        asyncio.run(serve())
    elif mode == "threads":
        for work, argument in ((crunch, "one"), (crunch, "two"), (nap, 1000)):
            threading.Thread(target=work, args=(argument,)).start()
        time.sleep(0.1)
        print("ready", flush=True)
    elif mode == "callback":
        ctypes.CDLL(sys.argv[2]).call_back(ctypes.CFUNCTYPE(None, ctypes.c_int)(callback), 5)
    else:
        churn()


main(sys.argv[1])  # MAIN
