/* A game with no speed bug: twenty stages that each take a twentieth of a frame. */
static unsigned world;

#define STAGE(name)                                                                                \
    static void name(void)                                                                         \
    {                                                                                              \
        for (int i = 0; i < 20000; i++)                                                            \
            world = world * 69069 + 1;                                                             \
    }

STAGE(do_input)
STAGE(do_physics)
STAGE(do_collide)
STAGE(do_animate)
STAGE(do_pathfind)
STAGE(do_script)
STAGE(do_sound)
STAGE(do_network)
STAGE(do_cull)
STAGE(do_shadow)
STAGE(do_light)
STAGE(do_terrain)
STAGE(do_water)
STAGE(do_sky)
STAGE(do_particles)
STAGE(do_foliage)
STAGE(do_menu)
STAGE(do_text)
STAGE(do_post)
STAGE(do_present)

int main(void)
{
    for (;;) {
        do_input();
        do_physics();
        do_collide();
        do_animate();
        do_pathfind();
        do_script();
        do_sound();
        do_network();
        do_cull();
        do_shadow();
        do_light();
        do_terrain();
        do_water();
        do_sky();
        do_particles();
        do_foliage();
        do_menu();
        do_text();
        do_post();
        do_present();
    }
}
