"""Spins in a greenlet whose first caller's frames have long been overwritten."""

import sys

import gevent
import greenlet


def spin():
    print("ready", flush=True)
    while True:
        pass


def task():
    main.switch()
    spin()


def nested(depth, action):
    """Each level has native frames too."""
    return list(map(lambda _: nested(depth - 1, action), [0])) if depth else action()


def gevent_task():
    gevent.sleep(0.01)
    spin()


main = greenlet.getcurrent()
if sys.argv[1] == "gevent":
    gevent.spawn(gevent_task).join()
elif sys.argv[1] == "fresh":
    greenlet.greenlet(spin).switch()
elif sys.argv[1] == "main":
    greenlet.greenlet(task).switch()
    spin()
else:
    worker = greenlet.greenlet(task)
    nested(3, worker.switch)
    nested(int(sys.argv[1]), worker.switch)
