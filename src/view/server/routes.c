#include "view/server/routes.h"

#include "view/server/answers.h"
#include "view/server/jobs.h"

static const struct route routes[] = {
    { "GET", "status", answer_status, false },       { "GET", "overview", answer_overview, false },
    { "GET", "notices", answer_notices, false },     { "GET", "names", answer_names, false },
    { "GET", "tracks", answer_tracks, false },       { "GET", "tiles", answer_tiles, true },
    { "GET", "item", answer_item, false },           { "GET", "events", answer_events, false },
    { "POST", "jobs", answer_new_job, false },       { "GET", "jobs/", answer_job, false },
    { "DELETE", "jobs/", answer_cancel_job, false },
};

const struct route *route_find(struct request *request, const char *method, const char *path,
                               runnel_error *err)
{
    const char *slash = strchr(path, '/');
    const size_t size = slash ? (size_t)(slash + 1 - path) : strlen(path);
    bool is_known = false;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (strlen(route->path) != size || memcmp(route->path, path, size) != 0)
            continue;
        if (strcmp(route->method, method) == 0)
            return !slash || request_add_parameter(request, "id", slash + 1, err) ? route : NULL;
        is_known = true;
    }
    if (is_known)
        (void)refuse(request, STATUS_WRONG_METHOD, err, "the request does not take that method");
    else
        (void)refuse(request, STATUS_NOT_FOUND, err, "there is no such request");
    return NULL;
}

const struct web_file *web_file_find(const char *path)
{
    for (const struct web_file *file = web_files; *path == '/' && file->path; file++)
        if (strcmp(file->path, path[1] ? path + 1 : "index.html") == 0)
            return file;
    return NULL;
}

const char *web_file_type(const struct web_file *file)
{
    static const struct {
        const char *ending, *type;
    } types[] = {
        { ".html", "text/html; charset=utf-8" },
        { ".js", "text/javascript; charset=utf-8" },
        { ".css", "text/css; charset=utf-8" },
        { ".svg", "image/svg+xml" },
    };
    const char *ending = strrchr(file->path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(types); i++)
        if (strcmp(ending, types[i].ending) == 0)
            return types[i].type;
    return "application/octet-stream";
}
