/* Calls functions here and in a plugin, for -finstrument-functions: calls PLUGIN */
#include <dlfcn.h>

static __attribute__((noinline)) int leaf(int number)
{
    return number + 1;
}

static __attribute__((noinline)) int branch(int number)
{
    return leaf(number) * leaf(number + 2);
}

#ifdef AS_PLUGIN
int plugin_entry(int number);

int plugin_entry(int number)
{
    return branch(number);
}
#else
int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : 0;
    int (*entry)(int) = 0;
    if (!plugin)
        return 1;
    *(void **)&entry = dlsym(plugin, "plugin_entry");
    int result = entry(argc) - branch(argc);
    dlclose(plugin);
    return result;
}
#endif
