/* Imports a Wavefront mesh as vertex and index buffers, and prints a summary.
 *
 *   importer scene.obj scene.mtl [TIMES]
 */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_POINTS = 16384, NAME_SIZE = 32 };

typedef struct {
    float x, y, z;
} Point;

typedef struct {
    Point at;
    uint32_t colour;
} Vertex;

typedef struct {
    const char *library;
    char material[NAME_SIZE];
    Point points[MAX_POINTS], low, high;
    Vertex vertices[MAX_POINTS];
    uint32_t *indices;
    size_t point_count, vertex_count, index_count;
} Mesh;

int verbose;

static void require(int condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "importer: %s\n", problem);
        exit(1);
    }
}

static char *read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot read a file");
    size_t size = ftell(file);
    char *text = malloc(size + 1);
    rewind(file);
    text[fread(text, 1, size, file)] = '\0';
    fclose(file);
    return text;
}

/* Exporters differ in case. */
static void to_lower_case(char *text)
{
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = tolower((unsigned char)text[i]);
}

static double take_number(char **text)
{
    char *c = *text;
    long digits = 0, scale = 1;
    while (*c == ' ')
        c++;
    int sign = *c == '-' ? -1 : 1;
    for (c += sign < 0; *c >= '0' && *c <= '9'; c++)
        digits = digits * 10 + *c - '0';
    for (c += *c == '.'; *c >= '0' && *c <= '9'; c++, scale *= 10)
        digits = digits * 10 + *c - '0';
    *text = c;
    return (double)(sign * digits) / scale;
}

static uint32_t colour_of(const char *library, const char *material)
{
    FILE *file = fopen(library, "r");
    char name[NAME_SIZE] = "";
    unsigned red = 0, green = 0, blue = 0;
    int fields = 4;
    require(file != NULL, "cannot read the material library");
    while (strcmp(name, material) != 0 && fields == 4)
        fields = fscanf(file, " newmtl %31s Kd %u %u %u", name, &red, &green, &blue);
    require(fields == 4, "unknown material");
    fclose(file);
    return red << 16 | green << 8 | blue;
}

static void stretch(float *low, float *high, float value)
{
    *low = value < *low ? value : *low;
    *high = value > *high ? value : *high;
}

static void log_debug(const char *message)
{
    if (verbose)
        fprintf(stderr, "%s\n", message);
}

static void add_point(Mesh *mesh, char *line)
{
    Point point;
    require(sscanf(line, "%f %f %f", &point.x, &point.y, &point.z) == 3, "a point is incomplete");
    require(mesh->point_count < MAX_POINTS, "too many points");
    mesh->points[mesh->point_count++] = point;
    stretch(&mesh->low.x, &mesh->high.x, point.x);
    stretch(&mesh->low.y, &mesh->high.y, point.y);
    stretch(&mesh->low.z, &mesh->high.z, point.z);
}

/* Corners that are alike share one vertex. */
static uint32_t weld(Mesh *mesh, Vertex vertex)
{
    for (size_t i = 0; i < mesh->vertex_count; i++)
        if (memcmp(&mesh->vertices[i], &vertex, sizeof vertex) == 0)
            return i;
    require(mesh->vertex_count < MAX_POINTS, "too many vertices");
    mesh->vertices[mesh->vertex_count] = vertex;
    return mesh->vertex_count++;
}

static void make_room_for_face(Mesh *mesh)
{
    uint32_t *larger = malloc((mesh->index_count + 3) * sizeof *larger);
    if (mesh->indices)
        memcpy(larger, mesh->indices, mesh->index_count * sizeof *larger);
    free(mesh->indices);
    mesh->indices = larger;
}

static void add_face(Mesh *mesh, char *line)
{
    uint32_t colour = colour_of(mesh->library, mesh->material);
    make_room_for_face(mesh);
    for (int corner = 0; corner < 3; corner++) {
        size_t point = (long)take_number(&line) - 1;
        require(point < mesh->point_count, "a face names a point that is not there");
        mesh->indices[mesh->index_count++] = weld(mesh, (Vertex){mesh->points[point], colour});
    }

    Point at = mesh->vertices[mesh->indices[mesh->index_count - 1]].at;
    char message[400];
    snprintf(message, sizeof message, "%s face at %.9f %.9f %.9f", mesh->material, at.x, at.y,
             at.z);
    log_debug(message);
}

static void parse(Mesh *mesh, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        if (line[0] == 'v' && line[1] == ' ')
            add_point(mesh, line + 2);
        else if (line[0] == 'f' && line[1] == ' ')
            add_face(mesh, line + 2);
        else
            sscanf(line, "usemtl %31s", mesh->material);
    }
}

static void print_summary(const Mesh *mesh)
{
    uint32_t checksum = 0;
    for (size_t i = 0; i < mesh->index_count; i++)
        checksum = checksum * 31 + mesh->indices[i] + mesh->vertices[mesh->indices[i]].colour;
    printf("%zu vertices, %zu triangles, %.2f x %.2f x %.2f, checksum %08x\n", mesh->vertex_count,
           mesh->index_count / 3, mesh->high.x - mesh->low.x, mesh->high.y - mesh->low.y,
           mesh->high.z - mesh->low.z, checksum);
}

static void import(const char *path, const char *library)
{
    Mesh *mesh = calloc(1, sizeof *mesh);
    char *text = read_file(path);
    mesh->library = library;
    to_lower_case(text);
    parse(mesh, text);
    print_summary(mesh);
    free(text);
    free(mesh->indices);
    free(mesh);
}

int main(int argc, char **argv)
{
    require(argc == 3 || argc == 4, "usage: importer MESH LIBRARY [TIMES]");
    for (long left = argc == 4 ? atol(argv[3]) : 1; left > 0; left--)
        import(argv[1], argv[2]);
    return 0;
}
