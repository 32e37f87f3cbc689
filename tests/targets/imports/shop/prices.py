import math

RATE = math.e
TABLE = [sum(map(math.sqrt, range(5_000_000))), RATE]  # BLAME
