/* Addresses of the form udp://HOST:PORT, where an IPv6 HOST is in brackets. */
#ifndef RT_ADDRESS_H
#define RT_ADDRESS_H

#include <runnel/error.h>
#include <sys/socket.h>

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

bool address_is_udp(const char *text);

/* Only an address to listen on may have port 0. The host is never implied. */
bool address_resolve(const char *url, bool is_local, struct address *address, runnel_error *err);

#endif
