/* Writes the importer's input: a hilly terrain, scene.obj, and its library, scene.mtl. */
#include <stdio.h>

enum { SIDE = 90, MATERIALS = 500 };

static void write_library(FILE *out)
{
    for (int i = 0; i < MATERIALS; i++)
        fprintf(out, "newmtl ground_%d\nKd %d %d %d\n", i, i * 7 % 256, i * 13 % 256, i * 29 % 256);
}

static void write_terrain(FILE *out)
{
    for (int y = 0; y <= SIDE; y++)
        for (int x = 0; x <= SIDE; x++)
            fprintf(out, "v %.6f %.6f %.6f\nvn %.6f %.6f %.6f\n", x * 1.25, y * 1.25,
                    x * y % 17 * 0.125, y % 17 * -0.1, x % 17 * -0.1, 1.0);
    for (int y = 0; y < SIDE; y++) {
        fprintf(out, "usemtl ground_%d\n", y * 37 % MATERIALS);
        for (int x = 0; x < SIDE; x++) {
            int corner = y * (SIDE + 1) + x + 1, above = corner + SIDE + 1;
            fprintf(out, "f %d %d %d\n", corner, corner + 1, above);
            fprintf(out, "f %d %d %d\n", corner + 1, above + 1, above);
        }
    }
}

int main(void)
{
    FILE *library = fopen("scene.mtl", "w"), *terrain = fopen("scene.obj", "w");
    if (!library || !terrain) {
        perror("scene");
        return 1;
    }
    write_library(library);
    write_terrain(terrain);
    return fclose(library) != 0 || fclose(terrain) != 0;
}
