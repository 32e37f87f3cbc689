void back(void);

static volatile long turns;

__attribute__((noinline)) static void spin(int calls_back)
{
    for (;; turns++)
        if (calls_back)
            back();
}

void in_c(int calls_back)
{
    spin(calls_back);
    turns = 0;
}
