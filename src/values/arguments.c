#include "pausesample/values.h"

#include "dies.h"

struct Values {
    GArray *args;
};

Values *values_new(void)
{
    Values *values = g_new0(Values, 1);
    values->args = g_array_new(FALSE, FALSE, sizeof(Arg));
    return values;
}

void values_free(Values *values)
{
    g_array_unref(values->args);
    g_free(values);
}

const GArray *values_arguments(Values *values, const Activations *thread, unsigned frame,
                               unsigned scope)
{
    Scopes scopes = space_scopes(thread->space, native_frame_address(&thread->frames[frame]));
    Dwarf_Die function = die_origin(scopes.functions[scope]), child;
    g_array_set_size(values->args, 0);
    FOR_EACH_CHILD(child, &function)
    {
        Arg arg = {.name = dwarf_diename(&child)};
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && arg.name)
            g_array_append_val(values->args, arg);
    }
    return values->args;
}
