cdef long remainders(long rows) nogil:
    cdef long i, total = 0
    for i in range(rows):  # loop
        total += i * i % (total % 7 + 11)  # sums
    return total


def total(long rows):
    return remainders(rows)  # calls
