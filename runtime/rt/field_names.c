/* Naming fields after the source text of a macro's arguments. */
#include "rt/fields.h"

#include <string.h>

/* How RUNNEL_FIELD starts, as written and as another macro passes it on. */
static const char *const naming_prefixes[] = { "RUNNEL_FIELD(", "RUNNEL_FIELD (", "((void)\"", "((void) \"" };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_in_identifier(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

/* Returns the literal's closing quote. */
static const char *skip_literal(const char *at)
{
    const char quote = *at;
    while (at[1] && *++at != quote)
        at += *at == '\\' && at[1];
    return at;
}

/* Returns the comma or the zero that ends an argument, as the preprocessor sees it. */
static const char *argument_end(const char *at)
{
    bool is_in_number = false; /* There, an apostrophe separates digits. */
    char previous = ' ';
    for (int depth = 0; *at && (*at != ',' || depth); previous = *at++) {
        is_in_number = is_in_number ? is_in_identifier(*at) || *at == '\''
                                    : is_digit(*at) && !is_in_identifier(previous);
        depth += (*at == '(') - (*at == ')');
        if (*at == '"' || (*at == '\'' && !is_in_number))
            at = skip_literal(at);
    }
    return at;
}

static const char *skip_naming_prefix(const char *argument)
{
    for (size_t i = 0; i < sizeof naming_prefixes / sizeof *naming_prefixes; i++)
        if (strncmp(argument, naming_prefixes[i], strlen(naming_prefixes[i])) == 0)
            return argument + strlen(naming_prefixes[i]);
    return NULL;
}

/* `size`, `request->size` and `path.c_str()` give size, request_size and path. Anything else gives "". */
static void name_after(const char *at, const char *end, char name[FIELD_NAME_BYTES])
{
    static const char c_str[] = ".c_str()";
    const char *given = skip_naming_prefix(at);
    if (given) {
        at = given;
        end = at + strcspn(at, ",\"");
    } else if (end - at >= (ptrdiff_t)strlen(c_str) &&
               memcmp(end - strlen(c_str), c_str, strlen(c_str)) == 0) {
        end -= strlen(c_str);
    }
    size_t size = 0;
    for (; at < end && size + 1 < FIELD_NAME_BYTES; at++) {
        bool is_arrow = at[0] == '-' && at[1] == '>', is_call = at[0] == '(' && at[1] == ')';
        if (size && at[0] == ' ' && is_in_identifier(at[-1]) && is_in_identifier(at[1]))
            break; /* Two words, as in `sizeof x`. */
        if (is_in_identifier(*at))
            name[size++] = *at;
        else if (size && (*at == '.' || is_arrow))
            name[size++] = '_';
        else if (!is_call && *at != ' ' && (size || (*at != '*' && *at != '&')))
            break;
        at += is_arrow || is_call;
    }
    name[at < end || !size || is_digit(*name) ? 0 : size] = '\0';
}

/* An argument that is itself a macro may stand for several, and the text then says nothing sure. */
static void name_after_arguments(const char *text, unsigned count, char names[][FIELD_NAME_BYTES])
{
    unsigned found = 0;
    const char *at = argument_end(text);
    for (const char *end; *at && found < count; at = end) {
        at += 1 + strspn(at + 1, " ");
        end = argument_end(at);
        name_after(at, end, names[found++]);
    }
    for (unsigned i = 0; (found != count || *at) && i < count; i++)
        *names[i] = '\0';
}

static bool is_taken(const runnel_rt_description *site, char names[][FIELD_NAME_BYTES], unsigned index)
{
    for (unsigned i = 0; i < index; i++)
        if (strcmp(names[i], names[index]) == 0)
            return true;
    return site->kind == RUNNEL_RT_LOG && strcmp(names[index], MESSAGE_FIELD) == 0;
}

static void set_name(char name[FIELD_NAME_BYTES], const char *text)
{
    memcpy(name, text, strlen(text) + 1);
}

void payload_name_fields(const runnel_rt_description *site, unsigned count,
                         char names[RUNNEL_RT_MOST_FIELDS][FIELD_NAME_BYTES])
{
    static const char *const by_position[RUNNEL_RT_MOST_FIELDS] = {
        "arg1", "arg2", "arg3", "arg4", "arg5", "arg6", "arg7", "arg8", "arg9", "arg10", "arg11", "arg12",
    };
    name_after_arguments(site->arguments, count, names);
    if (site->kind == RUNNEL_RT_COUNTER)
        set_name(names[0], "counter_value");
    if (site->kind == RUNNEL_RT_BEGIN || site->kind == RUNNEL_RT_END)
        set_name(names[0], "correlation_id");
    for (unsigned i = 0; i < count; i++) {
        if (!*names[i] || is_taken(site, names, i))
            set_name(names[i], by_position[i]);
        while (is_taken(site, names, i))
            set_name(names[i] + strlen(names[i]), "_");
    }
}
