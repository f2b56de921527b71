/* Scenarios that only macros have. Usage: hosting SCENARIO [ARGUMENT...] */
#include <runnel_trace.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), _exit(99)))

static void run_plugin(const char *path, int turn)
{
    void (*run)(int);
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library);
    *(void **)&run = dlsym(library, "plugin_run");
    run(turn);
    REQUIRE(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

/* Loads two libraries in turn, and then the first again in a child. */
static void plugins(char **paths)
{
    for (int turn = 0; turn < 20; turn++)
        run_plugin(paths[turn % 2], turn);
    if (fork() == 0)
        run_plugin(paths[0], 20);
    wait(NULL);
}

/* Two recordings that want different events, with a library that comes and goes between them. */
static void choices(char **words)
{
    runnel_error err = { 0 };
    const runnel_rt_opts rounds[] = {
        { .size = sizeof *rounds, .output = words[1], .events = "w*,first", .log_level = "warning" },
        { .size = sizeof *rounds, .output = words[2], .exclude = "w*" },
    };
    int evaluated = 0;
    for (int round = -1; round < 2; round++) {
        REQUIRE(round < 0 || runnel_rt_start(&rounds[round], &err));
        RUNNEL_EVENT_AT(RUNNEL_LEVEL_WARNING, "worry", ++evaluated);
        RUNNEL_EVENT("whisper", ++evaluated);
        RUNNEL_EVENT("other", ++evaluated);
        run_plugin(words[0], round);
        REQUIRE(runnel_rt_stop(&err));
    }
}

/* Nothing may be read past the end of `edge`. */
static void strings(char **unused)
{
    (void)unused;
    static char huge[200001];
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    const char *edge = memset(pages + page - 4, 'e', 4), *volatile null = NULL;
    for (size_t i = 0; i + 1 < sizeof huge; i++)
        huge[i] = "\xC3\xA9"[i % 2];
    RUNNEL_LOG("%.4s %.*s %s", edge, 2, edge + 2, null);
    RUNNEL_LOG("%p %p", edge + 4, null);
    RUNNEL_EVENT("long", huge, RUNNEL_FIELD(again, huge), RUNNEL_FIELD(last, 7));
}

static void *end_job(void *id)
{
    RUNNEL_END("job", id);
    return NULL;
}

/* Each job ends on another thread, and the first to begin is the first to end. */
static void jobs(char **unused)
{
    (void)unused;
    char ids[2];
    pthread_t thread;
    RUNNEL_SCOPE("all");
    for (int i = 0; i < 2; i++)
        RUNNEL_BEGIN("job", &ids[i], i);
    for (int i = 0; i < 2; i++) {
        RUNNEL_COUNTER("open", 2 - i);
        REQUIRE(pthread_create(&thread, NULL, end_job, &ids[i]) == 0 && pthread_join(thread, NULL) == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } scenarios[] = {
        { "plugins", plugins }, { "choices", choices }, { "strings", strings }, { "jobs", jobs }
    };
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            scenarios[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
