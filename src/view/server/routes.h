/* What a path leads to: the handler of a request, or a file of the page. */
#ifndef VIEW_SERVER_ROUTES_H
#define VIEW_SERVER_ROUTES_H

#include "view/server/request.h"

struct route {
    const char *method;
    const char *path; /* After "/api/". If it ends in a slash, the parameter "id" follows. */
    request_handler *answer;
    bool is_binary;
};

/* NULL with `err` set. */
const struct route *route_find(struct request *request, const char *method, const char *path,
                               runnel_error *err);

struct web_file {
    const char *path; /* Below web/. */
    const unsigned char *bytes;
    size_t size;
};

/* cmake/EmbedWeb.cmake writes these. The last has no path. */
extern const struct web_file web_files[];

/* NULL if the page has no such file. Nothing is ever read from the disk. */
const struct web_file *web_file_find(const char *path);
const char *web_file_type(const struct web_file *file);

#endif
