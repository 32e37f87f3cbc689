/* It reads no more of the grammar than it takes to pair brackets. */
#include "script.h"

#include <string.h>

enum { MAX_NESTING = 256 };

struct JsScript {
    char *text; /* a byte for each unit */
    int length;
    GArray *line_starts;
    GHashTable *loops; /* by the function's start */
};

JsScript *js_script_new(const GArray *units)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR, FOREIGN = 0x80 };
    JsScript *script = g_new(JsScript, 1);
    *script = (JsScript){g_malloc0(units->len + 2), (int)units->len,
                         g_array_new(FALSE, FALSE, sizeof(int)),
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    const gunichar2 *all = (const gunichar2 *)units->data;
    g_array_append_vals(script->line_starts, &(int){0}, 1);
    for (int i = 0; i < script->length; i++) {
        bool ends_line = all[i] == '\n' || all[i] == LINE_SEPARATOR ||
                         all[i] == PARAGRAPH_SEPARATOR ||
                         (all[i] == '\r' && (i + 1 == script->length || all[i + 1] != '\n'));
        script->text[i] = (char)(ends_line ? '\n' : !all[i] ? ' ' : MIN(all[i], FOREIGN));
        if (ends_line)
            g_array_append_vals(script->line_starts, &(int){i + 1}, 1);
    }
    return script;
}

void js_script_free(JsScript *script)
{
    g_hash_table_unref(script->loops);
    g_array_unref(script->line_starts);
    g_free(script->text);
    g_free(script);
}

JsPlace js_place(const JsScript *script, int position)
{
    const int *starts = (const int *)script->line_starts->data;
    unsigned line = 0, count = script->line_starts->len;
    if (position < 0 || position > script->length)
        return (JsPlace){0};
    for (unsigned step = count; step > 0; step /= 2)
        while (line + step < count && starts[line + step] <= position)
            line += step;
    return (JsPlace){(int)line + 1, position - starts[line]};
}

/* ---- Tokens ---- */

typedef struct {
    int start, end;
    int partner; /* of an opening bracket: the index of the closing one */
    bool starts_line;
} JsToken;

typedef struct {
    const char *text;
    GArray *tokens;
} JsTokens;

static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static const JsToken *token_at(const JsTokens *all, int index)
{
    static const JsToken NONE;
    return index >= 0 && (unsigned)index < all->tokens->len
               ? &g_array_index(all->tokens, JsToken, index)
               : &NONE;
}

static bool token_is(const JsTokens *all, int index, const char *text)
{
    const JsToken *token = token_at(all, index);
    return (size_t)(token->end - token->start) == strlen(text) &&
           memcmp(all->text + token->start, text, strlen(text)) == 0;
}

/* After a value, a slash divides. */
static bool ends_value(const JsTokens *all, int index)
{
    static const char *const KEYWORDS[] = {"return", "typeof", "case",  "in", "of",
                                           "else",   "yield",  "await", "do"};
    const JsToken *token = token_at(all, index);
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++)
        if (token_is(all, index, KEYWORDS[i]))
            return false;
    char last = token->end > 0 ? all->text[token->end - 1] : ';';
    return in_word(last) || strchr(")]\"'`", last) || token_is(all, index, "++") ||
           token_is(all, index, "--");
}

/* Past a string or a regex, or a template's text up to its end or next `${`. */
static int skip_literal(const char *text, int at, int end, char quote)
{
    for (bool in_class = false; ++at < end;) {
        if (text[at] == '\\')
            at++;
        else if ((text[at] == quote && !in_class) || (text[at] == '\n' && quote != '`'))
            return at + 1;
        else if (quote == '`' && text[at] == '$' && text[at + 1] == '{')
            return MIN(at + 2, end);
        else if (quote == '/' && (text[at] == '[' || text[at] == ']'))
            in_class = text[at] == '[';
    }
    return end;
}

static int skip_space(const char *text, int at, int end, bool *new_line)
{
    while (at < end) {
        const char *close =
            text[at] == '/' && text[at + 1] == '*' ? strstr(text + at + 2, "*/") : NULL;
        *new_line |= text[at] == '\n';
        if (text[at] == '/' && text[at + 1] == '/')
            at = (int)(strchrnul(text + at, '\n') - text);
        else if (text[at] == '/' && text[at + 1] == '*')
            at = close ? (int)(close + 2 - text) : end;
        else if (g_ascii_isspace(text[at]))
            at++;
        else
            break;
    }
    return at;
}

static int token_end(const JsTokens *all, int at, int end, bool in_template)
{
    char first = all->text[at];
    if (first == '}' && in_template)
        return skip_literal(all->text, at, end, '`');
    if (strchr("\"'`", first) || (first == '/' && !ends_value(all, (int)all->tokens->len - 1)))
        return skip_literal(all->text, at, end, first);
    if (!in_word(first))
        return at + 1 + (strchr("+-", first) && all->text[at + 1] == first);
    while (at < end && in_word(all->text[at]))
        at++;
    return at;
}

/* With `one_group`, it ends when the first bracket closes. */
static JsTokens tokenize(const JsScript *script, int at, int end, bool one_group)
{
    JsTokens all = {script->text, g_array_new(FALSE, FALSE, sizeof(JsToken))};
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(int));
    end = MIN(end, script->length);
    for (JsToken token = {0};
         at >= 0 && (token.start = skip_space(all.text, at, end, &token.starts_line)) < end;
         at = token.end, token = (JsToken){0}) {
        JsToken *opener =
            open->len ? &g_array_index(all.tokens, JsToken, g_array_index(open, int, open->len - 1))
                      : NULL;
        token.end = token_end(&all, token.start, end, opener && opener->end - opener->start > 1);
        char first = all.text[token.start], last = all.text[token.end - 1];
        if (opener && strchr(")]}", first)) {
            opener->partner = (int)all.tokens->len;
            g_array_set_size(open, open->len - 1);
        }
        if (strchr("([{", last) && strchr("([{`}", first))
            g_array_append_vals(open, &(int){(int)all.tokens->len}, 1);
        g_array_append_val(all.tokens, token);
        if (one_group && opener && open->len == 0)
            break;
    }
    return all;
}

/* ---- Statements ---- */

/* The index of its last token. A bracket that never closes has only itself. */
static int group_end(const JsTokens *all, int index)
{
    while (token_at(all, index)->partner > index)
        index = token_at(all, index)->partner;
    return index;
}

static bool starts_loop(const JsTokens *all, int index)
{
    return (token_is(all, index, "for") || token_is(all, index, "while")) &&
           !token_is(all, index - 1, ".");
}

static int head_of(const JsTokens *all, int keyword)
{
    return keyword + 1 + token_is(all, keyword + 1, "await");
}

static int statement_end(const JsTokens *all, int index, unsigned depth)
{
    if (token_is(all, index, "{") || depth == MAX_NESTING)
        return group_end(all, index);
    if (starts_loop(all, index) || token_is(all, index, "if")) {
        int end = statement_end(all, group_end(all, head_of(all, index)) + 1, depth + 1);
        return token_is(all, index, "if") && token_is(all, end + 1, "else")
                   ? statement_end(all, end + 2, depth + 1)
                   : end;
    }
    for (;; index++) {
        index = group_end(all, index);
        const JsToken *next = token_at(all, index + 1);
        if (!next->end || token_is(all, index, ";") || strchr(")]}", all->text[next->start]) ||
            (next->starts_line && in_word(all->text[next->start]) &&
             (ends_value(all, index) || token_is(all, index, "}"))))
            return index;
    }
}

static JsLoop describe_loop(const JsTokens *all, int keyword)
{
    int head = head_of(all, keyword), close = group_end(all, head);
    JsLoop loop = {token_at(all, keyword)->start,
                   token_at(all, statement_end(all, close + 1, 0))->end,
                   .endless = close == head + 2 &&
                              (token_is(all, head + 1, "true") || token_is(all, head + 1, "1"))};
    for (int i = head + 1; i < close && token_is(all, keyword, "for"); i = group_end(all, i) + 1) {
        bool counts = token_is(all, i, ";");
        if (!counts && !token_is(all, i, "of") && !token_is(all, i, "in"))
            continue;
        loop.once = token_at(all, counts ? head : i)->start;
        loop.once_end = token_at(all, counts ? i : close)->start;
        loop.endless = counts && token_is(all, i + 1, ";");
        break;
    }
    return loop;
}

const GArray *js_loops(JsScript *script, int start, int end)
{
    gpointer key = GINT_TO_POINTER(start * 2 + (end >= script->length));
    GArray *loops = g_hash_table_lookup(script->loops, key);
    if (loops)
        return loops;
    loops = g_array_new(FALSE, FALSE, sizeof(JsLoop));
    JsTokens all = tokenize(script, start, end, false);
    g_autoptr(GHashTable) tails = g_hash_table_new(NULL, NULL);
    for (int i = 0; (unsigned)i < all.tokens->len; i++) {
        int tail =
            token_is(&all, i, "do") && token_is(&all, i + 1, "{") ? group_end(&all, i + 1) + 1 : 0;
        JsLoop loop = {0};
        if (tail && token_is(&all, tail, "while") && g_hash_table_add(tails, GINT_TO_POINTER(tail)))
            loop =
                (JsLoop){token_at(&all, i)->start, token_at(&all, group_end(&all, tail + 1))->end,
                         .endless = token_is(&all, tail + 2, "true")};
        else if (starts_loop(&all, i) && token_is(&all, head_of(&all, i), "(") &&
                 !g_hash_table_contains(tails, GINT_TO_POINTER(i)))
            loop = describe_loop(&all, i);
        if (loop.end > loop.start)
            g_array_append_val(loops, loop);
    }
    g_array_unref(all.tokens);
    g_hash_table_insert(script->loops, key, loops);
    return loops;
}

static char *name_at(const JsTokens *all, int index)
{
    const JsToken *token = token_at(all, index);
    g_autofree char *name = g_strndup(all->text + token->start, token->end - token->start);
    return in_word(*name) && g_str_is_ascii(name) ? g_steal_pointer(&name) : NULL;
}

GPtrArray *js_parameters(const JsScript *script, int start, unsigned limit)
{
    enum { LONGEST_LIST = 2048 };
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    JsTokens all = tokenize(script, start, start + LONGEST_LIST, true);
    int first = token_is(&all, 0, "async") && !token_is(&all, 1, "=");
    if (token_is(&all, first + 1, "=") && token_is(&all, first + 2, ">"))
        g_ptr_array_add(names, name_at(&all, first));
    int close = token_is(&all, first, "(") ? group_end(&all, first) : 0;
    for (int i = first + 1; i < close && names->len < limit && !token_is(&all, i, "."); i++) {
        g_ptr_array_add(names, name_at(&all, i));
        while (i < close && !token_is(&all, i, ","))
            i = group_end(&all, i) + 1;
    }
    g_array_unref(all.tokens);
    return names;
}
