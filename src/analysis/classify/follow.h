/* Roles that depend on the other samples of a pause: each wait is followed to what would end it. */
#pragma once

#include "threads.h"

/* Corrects the `roles` that the samples have by themselves. */
void follow_waits(Threads *threads, const Pause *pause, uint8_t *roles);

/* ---- tasks.c ---- */

/* Gives the suspended tasks their roles. A loop whose tasks count does not count itself. */
void tasks_assign_roles(const Pause *pause, uint8_t *roles);
