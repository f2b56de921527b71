#include "base/library.h"

#if RUNNEL_HAVE_SQLITE
#define SQLITE_CORE /* The calls below come before there is a table. */
#include "output/sql/sqlite.h"

#include <pthread.h>

enum { LEAST_VERSION = 3038000 };

/* clang-format off */
#define SQLITE_FUNCTIONS(X) \
    X(sqlite3_auto_extension) X(sqlite3_cancel_auto_extension) X(sqlite3_close) X(sqlite3_libversion_number) \
    X(sqlite3_open)
/* clang-format on */
DEFINE_LIBRARY(sqlite, LIBRARY_SQLITE, "SQL", SQLITE_FUNCTIONS);

const sqlite3_api_routines *sqlite3_api;

/* Another thread of the program may open a database meanwhile, and so run take_table() too. */
static _Thread_local const sqlite3_api_routines *given_table;

static int take_table(sqlite3 *database, char **message, const sqlite3_api_routines *table)
{
    (void)database, (void)message;
    given_table = table;
    return SQLITE_OK;
}

/* SQLite runs its automatic extensions for each database that it opens. */
static bool find_table(runnel_error *err)
{
    void (*extension)(void) = (void (*)(void))take_table;
    sqlite3 *database = NULL;
    if (sqlite.sqlite3_libversion_number() < LEAST_VERSION)
        return fail(err, RUNNEL_UNSUPPORTED, "SQL needs SQLite 3.38 or later");
    const bool is_open = sqlite.sqlite3_auto_extension(extension) == SQLITE_OK &&
                         sqlite.sqlite3_open(":memory:", &database) == SQLITE_OK;
    sqlite.sqlite3_close(database);
    sqlite.sqlite3_cancel_auto_extension(extension);
    sqlite3_api = given_table;
    if (!is_open)
        return fail_memory(err);
    return sqlite3_api || fail(err, RUNNEL_UNSUPPORTED, "SQL needs an SQLite that was built with extensions");
}

bool sqlite_load(runnel_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const bool is_ready = sqlite3_api || (library_load(&sqlite_library, err) && find_table(err));
    pthread_mutex_unlock(&lock);
    return is_ready;
}
#endif
