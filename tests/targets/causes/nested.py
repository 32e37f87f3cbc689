"""nested.py SHAPE: loops within loops, of which only some are a bug."""
import sys

ORDERS = list(range(1500))


def same_customer(first, second):
    return first % 977 == second % 977


def count_twins(order, orders):
    twins = 0
    for other in orders:  # INNER
        if same_customer(order, other):
            twins += 1
    return twins


def twins():
    for order in ORDERS:  # OUTER
        count_twins(order, ORDERS)  # BLAME


def picture(rows=[list(range(300)) for _ in range(300)]):
    total = 0
    for row in rows:
        for cell in row:
            total += cell
            total ^= 5


def library():
    import ledger
    ledger.balance(ORDERS)  # CALL


work = globals()[sys.argv[1]]
work()
print("ready", flush=True)
while True:
    work()
