// Build: gcc -O2 -g
// One slow helper under twelve callers: no stack prefix below main is common,
// yet one line is on nearly every stack.
#include <stdio.h>
#include <string.h>

enum { SETTINGS = 3000 };
static char names[SETTINGS][24];

__attribute__((noipa)) static int setting(const char *name)
{
    for (int i = 0; i < SETTINGS; i++)   // BLAME
        if (strcmp(names[i], name) == 0) // BLAME
            return i;
    return -1;
}

#define STAGE(name)                                                                                \
    __attribute__((noipa)) static int name(int frame)                                              \
    {                                                                                              \
        return setting("option.2999") + frame;                                                     \
    }

STAGE(read_input)
STAGE(move_players)
STAGE(move_enemies)
STAGE(collide)
STAGE(animate)
STAGE(cull)
STAGE(light)
STAGE(draw_world)
STAGE(draw_shadows)
STAGE(draw_menu)
STAGE(mix_audio)
STAGE(send_state)

int main(void)
{
    for (int i = 0; i < SETTINGS; i++)
        snprintf(names[i], sizeof names[i], "option.%d", i);
    puts("ready");
    fflush(stdout);
    for (int frame = 0;; frame = (frame + 1) % 1000) {
        read_input(frame);
        move_players(frame);
        move_enemies(frame);
        collide(frame);
        animate(frame);
        cull(frame);
        light(frame);
        draw_world(frame);
        draw_shadows(frame);
        draw_menu(frame);
        mix_audio(frame);
        send_state(frame);
    }
}
