#include "rt/address.h"

#include "rt/system.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

static const char scheme[] = "udp://";

bool address_is_udp(const char *text)
{
    return !strncmp(text, scheme, sizeof scheme - 1);
}

static bool is_port(const char *text, unsigned long least)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long port = strtoul(text, NULL, 10);
    return digits && !text[digits] && port >= least && port <= UINT16_MAX;
}

/* Returns the port's text, or NULL. */
static const char *split(const char *url, char host[NI_MAXHOST])
{
    if (!address_is_udp(url))
        return NULL;
    const char *name = url + sizeof scheme - 1;
    bool has_brackets = *name == '[';
    name += has_brackets;
    size_t size = strcspn(name, has_brackets ? "]" : ":");
    if (!size || size >= NI_MAXHOST || !name[size] || name[size + has_brackets] != ':')
        return NULL;
    memcpy(host, name, size);
    host[size] = '\0';
    return name + size + has_brackets + 1;
}

bool address_resolve(const char *url, bool is_local, struct address *address, runnel_error *err)
{
    char host[NI_MAXHOST];
    const char *port = split(url, host);
    if (!port || !is_port(port, !is_local))
        return rt_fail(err, RUNNEL_USAGE, url,
                       "expected an address and a port, as in udp://127.0.0.1:5400 or udp://[::1]:5400");
    const struct addrinfo hints = { .ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *found;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status)
        return rt_fail(err, RUNNEL_NOT_FOUND, url, "cannot find the host: %s", gai_strerror(status));
    *address = (struct address){ .size = found->ai_addrlen };
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}
