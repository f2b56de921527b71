#include "output/column_name.h"

static bool is_reserved(const char *name)
{
    static const char *const words[] = { "time",    "name",          "stream", "packet",
                                         "context", "event_context", "fields" };
    size_t size = strcspn(name, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == size && memcmp(name, words[i], size) == 0)
            return true;
    return !*name;
}

const char *column_prefix(enum scope scope, const char *member_name)
{
    static const char *const prefixes[SCOPE_COUNT] = {
        [SCOPE_PACKET_CONTEXT] = "packet.",
        [SCOPE_COMMON_CONTEXT] = "context.",
        [SCOPE_SPECIFIC_CONTEXT] = "event_context.",
        [SCOPE_PAYLOAD] = "fields.",
    };
    return scope == SCOPE_PAYLOAD && !is_reserved(member_name) ? "" : prefixes[scope];
}
