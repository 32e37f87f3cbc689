#include "activation.h"
#include "format.h"
#include "go.h"

enum { MAX_CALLERS = 16 }; /* asked for one value, however they are nested */

/* The parameters of one function at one address. */
typedef struct {
    const void *scope;
    uint64_t pc;
    bool exact_pc;
    const GArray *parameters;
    Source *sources;
    GoArguments *go; /* in place of `sources` */
} Plan;

struct Values {
    DebugCache cache;
    GHashTable *plans;
    GArray *args;
    GPtrArray *owned; /* what `args` lead to */
};

typedef struct {
    Formatter formatter; /* first, so that its callbacks can find the rest */
    Activation activation;
    Dwarf_Die scope;
} Context;

static guint plan_hash(gconstpointer key)
{
    const Plan *plan = key;
    return g_direct_hash(plan->scope) * 31 + plan->pc;
}

static gboolean plan_equal(gconstpointer left, gconstpointer right)
{
    const Plan *a = left, *b = right;
    return a->scope == b->scope && a->pc == b->pc && a->exact_pc == b->exact_pc;
}

static void plan_free(gpointer plan)
{
    g_free(((Plan *)plan)->sources);
    g_clear_pointer(&((Plan *)plan)->go, go_arguments_free);
    g_free(plan);
}

Values *values_new(void)
{
    Values *values = g_new0(Values, 1);
    debug_cache_init(&values->cache);
    values->plans = g_hash_table_new_full(plan_hash, plan_equal, plan_free, NULL);
    values->args = g_array_new(FALSE, FALSE, sizeof(Value));
    values->owned = g_ptr_array_new_with_free_func(g_free);
    return values;
}

void values_free(Values *values)
{
    debug_cache_clear(&values->cache);
    g_hash_table_unref(values->plans);
    g_array_unref(values->args);
    g_ptr_array_unref(values->owned);
    g_free(values);
}

static const Plan *find_plan(Values *values, const Context *context, const NativeFrame *frame)
{
    Plan key = {
        .scope = context->scope.addr, .pc = context->activation.pc, .exact_pc = frame->exact_pc};
    Plan *plan = g_hash_table_lookup(values->plans, &key);
    if (plan)
        return plan;
    if (context->activation.function->is_go)
        key.go = go_arguments_new(&values->cache, context->activation.thread->space, context->scope,
                                  frame);
    key.parameters =
        key.go ? go_parameters(key.go) : debug_cache_parameters(&values->cache, context->scope);
    key.sources = g_new0(Source, key.parameters->len);
    for (unsigned i = 0; !key.go && i < key.parameters->len; i++)
        key.sources[i] = activation_source(&context->activation, context->scope,
                                           g_array_index(key.parameters, Parameter, i).source);
    plan = g_memdup2(&key, sizeof key);
    g_hash_table_add(values->plans, plan);
    return plan;
}

static const char *function_at(const Formatter *formatter, uint64_t address)
{
    uint64_t offset = 0;
    const Context *context = (const Context *)formatter;
    const char *name = space_symbol(context->activation.thread->space, address, &offset);
    return offset ? NULL : name;
}

static void locate_target(const Formatter *formatter, Dwarf_Attribute target, Storage *storage)
{
    const Context *context = (const Context *)formatter;
    Source source = activation_source(&context->activation, context->scope, target);
    activation_locate(&context->activation, &source, storage);
}

void values_start_thread(Values *values, const Activations *thread)
{
    g_array_set_size(values->cache.entry_values, 0);
    g_array_set_size(values->cache.entry_values, thread->frame_count);
}

const GArray *values_arguments(Values *values, const Activations *thread, unsigned frame,
                               unsigned scope)
{
    g_array_set_size(values->args, 0);
    g_ptr_array_set_size(values->owned, 0);
    unsigned fuel = MAX_CALLERS;
    Context context = {
        .formatter = {values->owned, thread->memory, function_at, locate_target, false}};
    if (!activation_init(&context.activation, &values->cache, thread, frame, &fuel) ||
        scope >= context.activation.scopes.function_count)
        return values->args;
    context.scope = context.activation.scopes.functions[scope];
    const Plan *plan = find_plan(values, &context, &thread->frames[frame]);
    for (unsigned i = 0; i < plan->parameters->len; i++) {
        const Parameter *parameter = &g_array_index(plan->parameters, Parameter, i);
        Storage storage;
        fuel = MAX_CALLERS;
        if (plan->go)
            go_locate(plan->go, i, &thread->frames[frame], &storage);
        else
            activation_locate(&context.activation, &plan->sources[i], &storage);
        Value value = {0};
        if (!activation_may_hold_pointer(&context.activation, &plan->sources[i], parameter->type))
            value = format_value(&context.formatter, parameter->type, &storage);
        value.name = parameter->name;
        g_array_append_val(values->args, value);
    }
    return values->args;
}

void values_tail_calls(Values *values, Space *space, uint64_t return_pc, uint64_t callee_address,
                       GArray *pcs)
{
    tails_find(&values->cache, space, return_pc, callee_address, pcs);
}
