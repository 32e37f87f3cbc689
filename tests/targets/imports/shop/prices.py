import math

RATE = math.e
TABLE = sorted(map(math.sin, range(1_500_000)))  # BLAME
