/* gcc inlines the early return of settle, and calls the rest as settle.part.0. */
#include <stdio.h>

volatile int owed = 1;

__attribute__((noipa)) static void spin(void)
{
    while (owed) {
    }
}

static int settle(int amount)
{
    if (__builtin_expect(amount == 0, 1))
        return 0;
    for (int i = 0; i < amount; i++) {
        printf("ready\n");
        fflush(stdout);
        spin();
        printf("%d of %d\n", i, amount);
        printf("%d left\n", amount - i);
        fprintf(stderr, "%d owed\n", owed);
    }
    return owed;
}

int main(void)
{
    int total = settle(owed);
    total += settle(owed);
    return total + settle(owed);
}
