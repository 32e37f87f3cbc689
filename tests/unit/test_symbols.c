/* Looks up addresses in this test's own process. */
#include "symbols/module.h"

#include "own_image.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

static char zeroed[1 << 20];
static const char constant[] = "fixed by the file";
static const char *const relocated[] = {constant, zeroed};

static void test_function_names(void)
{
    static const char *const cases[][2] = {
        {"f", "f"},
        {"parse.isra.0.cold", "parse"},
        {"main.partition", "main.partition"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN4shop4nameB5cxx11Ei.part.0", "shop::name"},
        {"_ZNKSt6vectorIiSaIiEE4sizeEv", "std::vector<int, std::allocator<int> >::size"},
        {"_ZN4shop5serve17h0123456789abcdefE", "shop::serve"},
        {"_RNvCs1234_4shop5serve.llvm.123", "shop::serve"},
        {"_Z", "_Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = function_name(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

static void test_overlapping_ranges(void)
{
    g_autoptr(GArray) ranges = ranges_new();
    ranges_add(ranges, 20, 30, 2);
    ranges_add(ranges, 10, 100, 1);
    ranges_sort(ranges);
    g_assert_null(ranges_find(ranges, 9));
    g_assert_cmpuint(ranges_find(ranges, 29)->item, ==, 2);
    g_assert_cmpuint(ranges_find(ranges, 30)->item, ==, 1);
    g_assert_null(ranges_find(ranges, 100));
}

static void test_public_aliases(void)
{
    static const char *const names[] = {"read", "malloc", "free", "pthread_cond_wait", "fopen"};
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ModuleCache) cache = module_cache_new(NULL);
    g_autoptr(Space) space = space_new(cache, image);
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        space_locations(space, (uint64_t)dlsym(libc, names[i]) + 1, locations);
        g_assert_cmpstr(g_array_index(locations, Location, locations->len - 1).function, ==,
                        names[i]);
    }
    dlclose(libc);
}

static void test_plt_entries(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    elf_version(EV_CURRENT);
    Module *module =
        module_open(maps_find(image->mappings, (uint64_t)test_plt_entries), -1, notes, NULL);
    GElf_Shdr plt;
    g_assert_true(section_named(module->elf, ".plt.sec", &plt) ||
                  section_named(module->elf, ".plt", &plt));
    unsigned bytes = 0;
    for (uint64_t address = plt.sh_addr; address < plt.sh_addr + plt.sh_size; address++)
        bytes += !g_strcmp0(module_site(module, address)->locations[0].function, "g_test_run@plt");
    g_assert_cmpuint(bytes, ==, 16);
    module_free(module);
}

static void test_data(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ModuleCache) cache = module_cache_new(NULL);
    g_autoptr(Space) space = space_new(cache, image);
    uint64_t offset;
    g_assert_cmpstr(space_symbol(space, (uint64_t)&zeroed[900000], &offset), ==, "zeroed");
    g_assert_cmpuint(offset, ==, 900000);
    g_assert_null(space_symbol(space, (uint64_t)&offset, &offset));

    char bytes[sizeof constant];
    g_assert_cmpuint(space_read_constant(space, (uint64_t)constant, bytes, sizeof bytes), ==,
                     sizeof bytes);
    g_assert_cmpstr(bytes, ==, constant);
    g_assert_cmpuint(space_read_constant(space, (uint64_t)zeroed, bytes, 1), ==, 0);
    if (space_read_constant(space, (uint64_t)relocated, bytes, sizeof relocated))
        g_assert_cmpmem(bytes, sizeof relocated, relocated, sizeof relocated);
}

static void test_images_share_modules(void)
{
    g_autoptr(OwnImage) first = own_image_new();
    g_autoptr(OwnImage) second = own_image_new();
    g_autoptr(ModuleCache) cache = module_cache_new(NULL);
    g_autoptr(Space) a = space_new(cache, first);
    g_autoptr(Space) b = space_new(cache, second);
    Elf *elf = space_elf(a, maps_find(first->mappings, (uint64_t)test_data));
    g_assert_nonnull(elf);
    g_assert_true(elf == space_elf(b, maps_find(second->mappings, (uint64_t)test_data)));
}

static bool opens(int root_fd, const char *path)
{
    int fd = open_regular_file(root_fd, path);
    return fd >= 0 && close(fd) == 0;
}

static void test_files_stay_in_their_root(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *outside = g_build_filename(folder, "outside", NULL);
    int top = open(folder, O_PATH);
    g_assert_true(g_file_set_contents(outside, "", 0, NULL));
    g_assert_no_errno(mkdirat(top, "root", 0700));
    int root = openat(top, "root", O_PATH);
    g_assert_no_errno(linkat(top, "outside", root, "inside", 0));
    g_assert_no_errno(symlinkat("/inside", root, "in"));
    g_assert_no_errno(symlinkat(outside, root, "out"));
    g_assert_no_errno(mkfifoat(root, "fifo", 0600));

    g_assert_true(opens(root, "/in"));
    g_assert_false(opens(root, "/out"));
    g_assert_false(opens(root, "/../outside"));
    g_assert_false(opens(root, "/fifo"));

    static const char *const made[] = {"inside", "in", "out", "fifo", "../outside"};
    for (size_t i = 0; i < G_N_ELEMENTS(made); i++)
        unlinkat(root, made[i], 0);
    unlinkat(top, "root", AT_REMOVEDIR);
    close(root);
    close(top);
    g_assert_no_errno(g_rmdir(folder));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/symbols/function-names", test_function_names);
    g_test_add_func("/symbols/overlapping-ranges", test_overlapping_ranges);
    g_test_add_func("/symbols/public-aliases", test_public_aliases);
    g_test_add_func("/symbols/plt-entries", test_plt_entries);
    g_test_add_func("/symbols/data", test_data);
    g_test_add_func("/symbols/images-share-modules", test_images_share_modules);
    g_test_add_func("/symbols/files-stay-in-their-root", test_files_stay_in_their_root);
    return g_test_run();
}
