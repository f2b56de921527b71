/* Who may ask. Any local user and any web page can reach a loopback port, so a request must name a loopback
 * host, come from no other site, and carry the token. */
#ifndef VIEW_SERVER_ACCESS_H
#define VIEW_SERVER_ACCESS_H

#include "base/error.h"

enum { TOKEN_DIGITS = 32 };

bool token_make(char token[TOKEN_DIGITS + 1], runnel_error *err);

/* These take the values of headers. `origin` and `authorization` may be NULL. */

/* A page that has pointed its own name at 127.0.0.1 fails this. Any port passes, as `ssh -L` needs. */
bool host_is_loopback(const char *host);
bool origin_is_own(const char *origin, const char *host);
bool authorization_has_token(const char *authorization, const char *token);

#endif
