/* Prepares one of two statements, each with its own length, again and again. */
#include <stdio.h>
#include <string.h>

typedef struct Database Database;
int sqlite3_open(const char *path, Database **database);
int sqlite3_prepare_v2(Database *database, const char *sql, int size, void **statement, void *tail);
int sqlite3_finalize(void *statement);

static const char *volatile STATEMENTS[] = {"select 1 + 2 as three; ignored", "select 'four'"};
static volatile int SIZES[] = {21, -1};
static volatile long total;

int main(void)
{
    Database *database;
    void *statement;
    sqlite3_open(":memory:", &database);
    puts("ready");
    fflush(stdout);
    for (unsigned round = 0;; round++) {
        const char *sql = STATEMENTS[round % 2];
        int size = SIZES[round % 2];
        sqlite3_prepare_v2(database, sql, size, &statement, NULL);
        total += *sql + size;
        sqlite3_finalize(statement);
    }
}
