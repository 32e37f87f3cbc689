/* Moves planets, for ever. */
#include <stdio.h>
#include <stdlib.h>

enum { PLANETS = 100 };

typedef struct {
    double place, speed;
} Planet;

int verbose;

static void trace(const char *event, const Planet *planet)
{
    char *message = malloc(2000);
    snprintf(message, 2000, "%s: at %f, moving at %f", event, planet->place, planet->speed);
    if (verbose)
        puts(message);
    free(message);
}

static void move(Planet *planet, double seconds)
{
    planet->speed -= planet->place * seconds;
    planet->place += planet->speed * seconds;
    trace("moved", planet);
}

int main(void)
{
    static Planet planets[PLANETS];
    for (int i = 0; i < PLANETS; i++)
        planets[i].place = i + 1;
    for (;;)
        for (int i = 0; i < PLANETS; i++)
            move(&planets[i], 0.01);
}
