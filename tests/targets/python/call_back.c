// A C library that calls back into Python.
static volatile int sink;

void call_back(void (*callback)(int), int number)
{
    callback(number + 1);
    sink = number;
}
