/* Objects in V8's heap: types, strings and simple values. */
#include "state.h"

#include <math.h>
#include <string.h>

/* The low bits of a string's type. */
enum {
    SEQUENTIAL = 0,
    CONCATENATED = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5,
    REPRESENTATION = 7,
    ONE_BYTE = 8,
    UNCACHED = 16,
};

enum { STRING_LENGTH = 12, FIRST = 16, SECOND = 24, ARRAY_LENGTH = 24, MAX_PIECES = 4096 };

/* A map never changes its type. */
static int type_by_map(const V8Process *v8, uint64_t map)
{
    uint16_t type;
    return v8_is_object(map) && peek(v8->peeker, map - 1 + v8->layout->map_type, &type, sizeof type)
               ? type
               : -1;
}

int v8_type(const V8Process *v8, uint64_t object)
{
    return v8_is_object(object) ? type_by_map(v8, v8_field(v8, object, 0)) : -1;
}

uint64_t v8_follow_move(const V8Process *v8, uint64_t object)
{
    uint64_t first = v8_is_object(object) ? v8_field(v8, object, 0) : 0;
    return v8_is_object(first + 1) ? first + 1 : object;
}

typedef struct {
    uint64_t string;
    size_t start, count;
} StringPiece;

static bool append_units(const V8Process *v8, uint64_t data, int type, StringPiece piece,
                         GArray *units)
{
    size_t unit = type & ONE_BYTE ? 1 : 2, before = units->len;
    gunichar2 *out =
        &g_array_index(g_array_set_size(units, before + piece.count), gunichar2, before);
    if (!peek_now(v8->peeker, data + piece.start * unit, out, piece.count * unit))
        return false;
    for (size_t i = piece.count; unit == 1 && i-- > 0;)
        out[i] = ((const uint8_t *)out)[i];
    return true;
}

/* Appends its units, or pushes its parts, the first last. */
static bool read_piece(const V8Process *v8, StringPiece piece, GArray *pending, GArray *units)
{
    int type = v8_type(v8, piece.string);
    if (type < 0 || type >= v8->layout->first_nonstring ||
        piece.start + piece.count >
            (uint32_t)peek_int(v8->peeker, piece.string - 1 + STRING_LENGTH))
        return false;
    if ((type & REPRESENTATION) == SEQUENTIAL)
        return append_units(v8, piece.string - 1 + FIRST, type, piece, units);
    uint64_t first = v8_field(v8, piece.string, FIRST);
    size_t skip = 0, in_first = piece.start + piece.count;
    switch (type & REPRESENTATION) {
    case EXTERNAL:
        return !(type & UNCACHED) &&
               append_units(v8, v8_field(v8, piece.string, SECOND), type, piece, units);
    case SLICED:
        skip = (uint32_t)v8_small_number(v8_field(v8, piece.string, SECOND));
        break;
    case CONCATENATED:
        in_first = MIN(in_first, (uint32_t)peek_int(v8->peeker, first - 1 + STRING_LENGTH));
        size_t start = MAX(piece.start, in_first), end = piece.start + piece.count;
        if (start < end)
            g_array_append_vals(
                pending,
                &(StringPiece){v8_field(v8, piece.string, SECOND), start - in_first, end - start},
                1);
        break;
    case THIN:
        break;
    default:
        return false;
    }
    if (in_first > piece.start)
        g_array_append_vals(pending,
                            &(StringPiece){first, piece.start + skip, in_first - piece.start}, 1);
    return true;
}

GArray *v8_units(const V8Process *v8, uint64_t string, size_t limit, size_t *length)
{
    int type = v8_type(v8, string);
    if (type < 0 || type >= v8->layout->first_nonstring)
        return NULL;
    *length = (uint32_t)peek_int(v8->peeker, string - 1 + STRING_LENGTH);
    g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(gunichar2));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(StringPiece));
    if (*length > 0 && limit > 0)
        g_array_append_vals(pending, &(StringPiece){string, 0, MIN(*length, limit)}, 1);
    for (int i = 0; pending->len > 0; i++) {
        StringPiece piece = g_array_index(pending, StringPiece, pending->len - 1);
        if (i == MAX_PIECES ||
            !read_piece(v8, piece, g_array_set_size(pending, pending->len - 1), units))
            return NULL;
    }
    return g_steal_pointer(&units);
}

/* NULL if there is a zero, or half a character. */
static char *in_utf8(const GArray *units)
{
    long read = 0;
    char *text =
        units->len ? g_utf16_to_utf8((const gunichar2 *)units->data, units->len, &read, NULL, NULL)
                   : g_strdup("");
    if (read != (long)units->len)
        g_clear_pointer(&text, g_free);
    return text;
}

char *v8_text(const V8Process *v8, uint64_t string)
{
    enum { LONGEST = 4096 };
    size_t length;
    g_autoptr(GArray) units = v8_units(v8, string, LONGEST, &length);
    return units && length == units->len ? in_utf8(units) : NULL;
}

GBytes *v8_bytes(const V8Process *v8, uint64_t array, int64_t data_offset)
{
    enum { LARGEST = 16 << 20 };
    bool is_array = v8_type(v8, array) >= v8->layout->first_nonstring &&
                    v8_type(v8, array) != v8->layout->oddball_type;
    size_t size = is_array ? (uint32_t)v8_small_number(v8_field(v8, array, V8_WORD)) : 0;
    void *bytes = g_malloc(size <= LARGEST ? size : 0);
    return g_bytes_new_take(
        bytes, bytes && peek_now(v8->peeker, array - 1 + data_offset, bytes, size) ? size : 0);
}

static const char *keep(GPtrArray *texts, char *text)
{
    g_ptr_array_add(texts, text);
    return text;
}

static Value read_string(const V8Process *v8, uint64_t string, size_t limit, GPtrArray *texts)
{
    size_t length = 0;
    g_autoptr(GArray) units = v8_units(v8, string, limit, &length);
    g_autofree char *text = units ? in_utf8(units) : NULL;
    if (!text)
        return (Value){0};
    GString *escaped = g_string_new(NULL);
    text_append_escaped(escaped, text, strlen(text));
    return (Value){.kind = VALUE_TEXT,
                   .text = keep(texts, g_string_free(escaped, FALSE)),
                   .whole = length <= limit,
                   .cut = length > limit};
}

static Value read_number(const V8Process *v8, uint64_t object, GPtrArray *texts)
{
    double number;
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "NaN";
    if (!peek_now(v8->peeker, object - 1 + V8_WORD, &number, sizeof number))
        return (Value){0};
    for (int digits = 15; !isnan(number) && g_ascii_strtod(text, NULL) != number; digits++)
        g_snprintf(text, sizeof text, "%.*g", digits, number);
    return (Value){.kind = VALUE_FLOAT, .text = keep(texts, g_strdup(text)), .whole = true};
}

/* These few never move. */
static Value read_oddball(const V8Process *v8, uint64_t object, GPtrArray *texts)
{
    static const char *const WORDS[] = {"false", "true", "null", "undefined", NULL};
    const char *text = keep(texts, v8_text(v8, v8_field(v8, object, FIRST)));
    return text && g_strv_contains(WORDS, text)
               ? (Value){.kind = VALUE_CONSTANT, .text = text, .whole = true}
               : (Value){0};
}

/* The collector updates the slot when it moves an object, so one that is still there is the same.
 */
Value v8_argument(const V8Process *v8, const Walker *walker, uint64_t slot, size_t text_limit,
                  GPtrArray *texts)
{
    const V8Layout *layout = v8->layout;
    uint64_t word = walker_word(walker, slot);
    if (!walker_holds(walker, slot))
        return (Value){0};
    if ((uint32_t)word == 0)
        return (Value){.kind = VALUE_INTEGER,
                       .whole = true,
                       .text = keep(texts, g_strdup_printf("%d", v8_small_number(word)))};
    int type = v8_is_object(word) ? type_by_map(v8, peek_word_now(v8->peeker, word - 1)) : -1;
    Value value = {0};
    if (type == layout->oddball_type)
        return read_oddball(v8, word, texts);
    if (type < 0 || peek_word_now(v8->peeker, slot) != word)
        return value;
    uint64_t length =
        type == layout->array_type ? peek_word_now(v8->peeker, word - 1 + ARRAY_LENGTH) : 1;
    if (type < layout->first_nonstring)
        value = read_string(v8, word, text_limit, texts);
    else if (type == layout->number_type)
        value = read_number(v8, word, texts);
    else if ((uint32_t)length == 0)
        value = (Value){.kind = VALUE_CONTAINER, .text = "Array", .number = length >> 32};
    value.late = value.kind && walker->thread->facts.state == SEEN_RUNNING;
    return peek_word_now(v8->peeker, slot) == word ? value : (Value){0};
}
