// Build: gcc -O2 -g
// An importer that measures the whole text again for every character.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noipa)) static int split_fields(char *text, char separator)
{
    int fields = 1;
    for (size_t i = 0; i < strlen(text); i++) // BLAME
        if (text[i] == separator) {
            text[i] = ' ';
            fields++;
        }
    return fields;
}

__attribute__((noipa)) static int import_mesh(const char *path, size_t size)
{
    char *text = calloc(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = i % 8 == 7 ? ',' : '1';
    int fields = split_fields(text, ',');
    free(text);
    return fields + (path[0] == '/');
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        import_mesh("assets/castle.obj", 40000);
}
