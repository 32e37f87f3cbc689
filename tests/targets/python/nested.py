"""nested.py MODE ARG...: Python frames that are in more than one chain."""

import ctypes
import importlib
import os
import sys
import threading
import time

GUEST = """
def guest():
    print("ready", flush=True)
    while True: pass
guest()
"""


def spin():
    print("ready", flush=True)
    while True:
        pass


def run_in_library(library, home):
    os.environ["PYTHONHOME"] = home
    # The site module may load extensions, which would bind to the first Python.
    ctypes.c_int.in_dll(library, "Py_NoSiteFlag").value = 1
    library.Py_Initialize()
    library.PyRun_SimpleString(GUEST.encode())


def second_python(path, home, use):
    binding = os.RTLD_LOCAL if use == "interposed" else os.RTLD_LOCAL | os.RTLD_DEEPBIND
    library = ctypes.CDLL(path, binding)
    if use == "inside":
        run_in_library(library, home)
    elif use == "beside":
        threading.Thread(target=run_in_library, args=(library, home)).start()
        time.sleep(1000)
    spin()


def enter(module, interpreter):
    module.run_string(interpreter, GUEST)


def subinterpreter(use):
    module = importlib.import_module(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreter = module.create()
    if use == "inside":
        enter(module, interpreter)
    module.run_string(interpreter, "pass")
    threading.Thread(target=enter, args=(module, interpreter)).start()
    time.sleep(1000)


def callback(_):
    spin()


def job(library):
    ctypes.CDLL(library).call_back(ctypes.CFUNCTYPE(None, ctypes.c_int)(callback), 5)


def greenlet(library):
    importlib.import_module("greenlet").greenlet(job).switch(library)


def gevent(library):
    importlib.import_module("gevent").spawn(job, library).join()


def crunch(barrier):
    barrier.wait()
    while True: pass  # CRUNCH # noqa: E701


def parallel():
    barrier = threading.Barrier(2, lambda: print("ready", flush=True))
    threading.Thread(target=crunch, args=(barrier,)).start()
    crunch(barrier)


globals()[sys.argv[1]](*sys.argv[2:])
