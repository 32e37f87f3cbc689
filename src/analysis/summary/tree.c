/* The prefix tree: stacks merged from the root for as long as their sites are the same. */
#include "analysis/paths/steps.h"
#include "summary.h"

typedef struct {
    Key key;
    TreeNode node;
    PauseCount pauses;
    GHashTable *all; /* in the root, which it holds too */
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

/* A comprehension is a frame of its own under the link's, but its loops are on the link's line. */
static void add_loops(Step *step, const Nests *nests, const Path *path, unsigned link)
{
    unsigned end = path->link_of_frame ? path->links[link].position + 1 : 0;
    for (; end > 0 && path->link_of_frame[end - 1] == (int)link; end--)
        step_add_loops(step, nests, step->location, path->stack->frames[end - 1]);
}

/* Returns the node at which the path ends. */
static TreeNode *add_path(GHashTable *nodes, TreeNode *node, const Nests *nests, const Path *path)
{
    for (unsigned i = path->length; i-- > 0;) {
        node = descend(nodes, node, path, &path->links[i]);
        add_loops(&node->step, nests, path, i);
    }
    if (!path->library.site)
        return node;
    node = descend(nodes, node, path, &path->library);
    step_add_loops(&node->step, nests, node->step.location, path->library.frame);
    return node;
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

TreeNode *tree_build(const Nests *nests)
{
    const Paths *paths = nests->paths;
    GHashTable *nodes = key_table_new(free_entry);
    NodeEntry *root = key_table_get(nodes, (Key){0}, sizeof *root, NULL);
    root->all = nodes;

    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; p < paths->counted->len; p++) {
        Path *path = paths->counted->pdata[p];
        g_hash_table_insert(ends, path, add_path(nodes, &root->node, nests, path));
    }
    FOR_EACH_OBSERVATION (observation, paths) {
        count_pause(g_hash_table_lookup(ends, observation->path), observation->pause);
    }

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, nodes);
    for (NodeEntry *entry; g_hash_table_iter_next(&iter, (gpointer *)&entry, NULL);)
        if (entry->node.children)
            g_ptr_array_sort(entry->node.children, compare_nodes);
    return &root->node;
}

void tree_free(TreeNode *root)
{
    g_hash_table_unref(entry_of(root)->all);
}
