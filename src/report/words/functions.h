/* A Profile's functions and Tallies in words, for its views and exports. Free the strings. */
#pragma once

#include "page.h"
#include "pausesample/profile.h"

/* The whole name, as the symbols spell it. */
char *function_full_name(const Function *function);
/* "db.c:86", where it starts, or else its module. */
char *function_origin(const Function *function);
/* The whole name, and for one of several so named "parse@/src/db.c:86". */
char *function_unique_name(const Function *function);
/* The function that a user means. An error lists the names to choose from. */
const Function *function_find(const Profile *profile, const char *given, GError **error);

/* "loop of ~2,000, ~40,000 calls/s": the large loops around a line of the function, and the calls
 * that it was measured to make. For line 0, of the whole function. May be empty. */
char *function_marks(const Profile *profile, const Function *function, int line);
/* The same for a listing of the source, which draws the loops itself: only scans and calls. */
char *line_marks(const Profile *profile, const Function *function, int line);

/* "#1-4,7,...": as many of the pauses as fit, and at least the first. */
char *pauses_label(const Tally *tally, unsigned columns);
/* "importer: 10 pauses". */
char *profile_title(const Profile *profile);

/* A view whose rows start with counts. */
typedef struct {
    Page *page;
    const Profile *profile;
    int digits;
    unsigned cell; /* the columns of one count with its pauses */
    bool late, marked;
} Table;

Table table_start(Page *page, const Profile *profile);
/* The titles of one or two cells, and of what follows them. */
void table_titles(Table *table, const char *first, const char *second, const char *rest);
/* A NULL Tally leaves the cell empty. */
void table_put_count(Table *table, const Tally *tally);
/* Adds the name, the place and the Tally's arguments if there is one, and ends the line. */
void table_put_function(Table *table, const Function *function, int line, const Tally *tally);
void table_put_marks(Table *table, const char *marks);
void table_put_arguments(Table *table, const Tally *tally);
void table_end(Table *table);
