#include "view/server/access.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

bool token_make(char token[TOKEN_DIGITS + 1], runnel_error *err)
{
    uint8_t bytes[TOKEN_DIGITS / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return fail_errno(err, "make a random token", "");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* What follows the prefix, which may be in either case; NULL if the text does not start with it. */
static const char *after_any_case(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool host_is_loopback(const char *host)
{
    static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *rest = after_any_case(host, names[i]);
        if (rest)
            return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

bool origin_is_own(const char *origin, const char *host)
{
    const char *rest = after_any_case(origin, "http://");
    return !origin || (rest && strcasecmp(rest, host) == 0);
}

/* The time that it takes does not tell how many digits are right. */
bool authorization_has_token(const char *authorization, const char *token)
{
    const char *given = after_any_case(authorization, "Bearer ");
    if (!given || strlen(given) != TOKEN_DIGITS)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_DIGITS; i++)
        difference |= (unsigned char)(given[i] ^ token[i]);
    return difference == 0;
}
