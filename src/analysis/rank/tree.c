/* The prefix tree: stacks merged from the root for as long as their sites are the same. */
#include "analysis/state.h"

typedef struct {
    Key key;
    TreeNode node;
    PauseCount pauses;
} NodeEntry;

static NodeEntry *entry_of(TreeNode *node)
{
    return (NodeEntry *)((char *)node - offsetof(NodeEntry, node));
}

static void free_entry(gpointer data)
{
    NodeEntry *entry = data;
    step_clear(&entry->node.step);
    g_clear_pointer(&entry->node.children, g_ptr_array_unref);
    g_free(entry);
}

static TreeNode *descend(GHashTable *nodes, TreeNode *parent, const Path *path, const Link *link)
{
    bool added;
    NodeEntry *entry = key_table_get(nodes, (Key){{parent, link->site}}, sizeof *entry, &added);
    if (added) {
        entry->node.parent = parent;
        entry->node.process = path->process;
        if (!parent->children)
            parent->children = g_ptr_array_new();
        g_ptr_array_add(parent->children, &entry->node);
    }
    step_add(&entry->node.step, link, path->samples);
    return &entry->node;
}

/* Returns the node at which the path ends. */
static TreeNode *add_path(GHashTable *nodes, TreeNode *node, const Path *path)
{
    for (unsigned i = path->length; i-- > 0;)
        node = descend(nodes, node, path, &path->links[i]);
    return path->library.site ? descend(nodes, node, path, &path->library) : node;
}

static void count_pause(TreeNode *node, unsigned pause)
{
    for (; node && pause >= entry_of(node)->pauses.next; node = node->parent) {
        pause_count_add(&entry_of(node)->pauses, pause);
        node->seen++;
    }
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    const TreeNode *first = *(TreeNode *const *)a, *second = *(TreeNode *const *)b;
    if (first->seen != second->seen)
        return (int)second->seen - (int)first->seen;
    return (int)second->step.samples - (int)first->step.samples;
}

void tree_build(Analysis *analysis)
{
    AnalysisState *state = analysis->state;
    state->nodes = key_table_new(free_entry);
    NodeEntry *root = key_table_get(state->nodes, (Key){0}, sizeof *root, NULL);
    analysis->tree = &root->node;

    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; p < state->paths->len; p++) {
        Path *path = state->paths->pdata[p];
        g_hash_table_insert(ends, path, add_path(state->nodes, analysis->tree, path));
    }
    for (unsigned s = 0; s < state->observations->len; s++) {
        const Observation *observation = &g_array_index(state->observations, Observation, s);
        count_pause(g_hash_table_lookup(ends, observation->path), observation->pause);
    }

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, state->nodes);
    for (NodeEntry *entry; g_hash_table_iter_next(&iter, (gpointer *)&entry, NULL);)
        if (entry->node.children)
            g_ptr_array_sort(entry->node.children, compare_nodes);
}
