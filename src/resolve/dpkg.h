/* Debian's record of which package has installed each file. */
#pragma once

#include "pausesample/language.h"

/* Adds the Packages of those `modules` that dpkg knows. */
void dpkg_find_packages(Recording *recording, const GPtrArray *modules, TargetFiles *files);
