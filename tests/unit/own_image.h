/* The test's own process as an Image. */
#pragma once

#include "pausesample/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

static inline Image *own_image_new(void)
{
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    Image *image = image_new();
    image->pid = getpid();
    image->root_fd = AT_FDCWD;
    g_array_unref(image->mappings);
    image->mappings = maps_parse(maps, image->strings);
    for (unsigned i = 0; i < image->mappings->len; i++) {
        Mapping *mapping = &g_array_index(image->mappings, Mapping, i);
        if (mapping->executable && mapping->path[0] == '/')
            mapping->fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
    }
    return image;
}

typedef Image OwnImage;

static inline void own_image_free(OwnImage *image)
{
    for (unsigned i = 0; i < image->mappings->len; i++)
        if (g_array_index(image->mappings, Mapping, i).fd >= 0)
            close(g_array_index(image->mappings, Mapping, i).fd);
    image_unref(image);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwnImage, own_image_free)
