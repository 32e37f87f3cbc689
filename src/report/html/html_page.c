/* The page's assets, embedded at build time, and the file that is made of them. */
#include "html.h"

#include <stdlib.h>
#include <string.h>

#define ASSET(name) ".incbin \"src/report/html/assets/" name "\"\n"
#define EMBED(symbol, assets)                                                                      \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" assets \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[]

/* clang-format off */
EMBED(html_template, ASSET("page.html"));
EMBED(html_style, ASSET("page.css") ASSET("views.css"));
EMBED(html_layout, ".incbin \"" LAYOUT_LIBRARY "\"\n");
EMBED(html_script,
      ASSET("dom.js") ASSET("names.js") ASSET("model.js") ASSET("counts.js") ASSET("branches.js")
      ASSET("choices.js") ASSET("address.js") ASSET("session.js") ASSET("panel.js")
      ASSET("findings.js") ASSET("flame.js") ASSET("trees.js") ASSET("callers.js")
      ASSET("layout.js") ASSET("graph.js") ASSET("treemap.js") ASSET("source.js")
      ASSET("timeline.js") ASSET("changes.js") ASSET("main.js"));
/* clang-format on */

/* The browser wraps the lines. */
enum { PROSE_WIDTH = 100000 };

Page *prose_begin(Prose *prose)
{
    prose->page = (Page){.out = open_memstream(&prose->text, &prose->size),
                         .width = PROSE_WIDTH,
                         .max_lines = UNLIMITED,
                         .color = true};
    if (!prose->page.out)
        g_error("out of memory");
    return &prose->page;
}

json_t *prose_end(Prose *prose)
{
    fclose(prose->page.out);
    json_t *text = json_string(prose->text);
    free(prose->text);
    return text;
}

/* The page's Content-Security-Policy admits its scripts and style by their hashes. */
static void write_hash(const char *text, FILE *out)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *encoded = g_base64_encode(digest, size);
    fprintf(out, "sha256-%s", encoded);
}

/* With no < in it, nothing in the data can end its element. */
static void write_data(const char *json, FILE *out)
{
    for (const char *next; (next = strchr(json, '<')); json = next + 1) {
        fwrite(json, 1, next - json, out);
        fputs("\\u003c", out);
    }
    fputs(json, out);
}

void html_write_page(const char *data, FILE *out)
{
    /* Every second part is the name of a slot. */
    g_auto(GStrv) parts = g_strsplit(html_template, "@@", 0);
    for (unsigned i = 0; parts[i]; i++) {
        const char *part = parts[i];
        const char *asset = g_str_has_prefix(part, "style")    ? html_style
                            : g_str_has_prefix(part, "layout") ? html_layout
                                                               : html_script;
        if (i % 2 == 0)
            fputs(part, out);
        else if (g_str_equal(part, "data"))
            write_data(data, out);
        else if (g_str_has_suffix(part, "-hash"))
            write_hash(asset, out);
        else
            fputs(asset, out);
    }
}
