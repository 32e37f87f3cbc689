"""Sleeps while it is imported, beside a pool of threads with nothing to do."""
import time
from concurrent.futures import ThreadPoolExecutor

POOL = ThreadPoolExecutor(2)
POOL.submit(int).result()
time.sleep(0.5)  # BLAME
