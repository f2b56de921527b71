#include "view/server/server.h"

#include "base/text.h"

#if RUNNEL_HAVE_EVENT
#include "base/library.h"
#include "view/server/access.h"
#include "view/server/jobs.h"
#include "view/server/json.h"
#include "view/server/routes.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* clang-format off */
#define EVENT_FUNCTIONS(X) \
    X(bufferevent_getfd) X(evbuffer_add) X(evbuffer_copyout) X(evbuffer_get_length) X(event_add) \
    X(event_base_dispatch) X(event_base_free) X(event_base_loopbreak) X(event_base_new) X(event_free) \
    X(event_new) X(evhttp_accept_socket) X(evhttp_add_header) X(evhttp_clear_headers) \
    X(evhttp_connection_get_bufferevent) X(evhttp_find_header) X(evhttp_free) X(evhttp_new) \
    X(evhttp_parse_query_str) X(evhttp_request_get_command) X(evhttp_request_get_connection) \
    X(evhttp_request_get_evhttp_uri) X(evhttp_request_get_input_buffer) \
    X(evhttp_request_get_input_headers) X(evhttp_request_get_output_buffer) \
    X(evhttp_request_get_output_headers) X(evhttp_send_error) X(evhttp_send_reply) X(evhttp_set_gencb) \
    X(evhttp_set_max_body_size) X(evhttp_set_max_headers_size) X(evhttp_set_timeout) \
    X(evhttp_uri_get_path) X(evhttp_uri_get_query)
/* clang-format on */
DEFINE_LIBRARY(libevent, LIBRARY_EVENT, "the viewer", EVENT_FUNCTIONS);

enum { MOST_REQUEST_BYTES = 64 << 10, MOST_EXCHANGES = 64, IDLE_SECONDS = 60, TICK_MICROSECONDS = 100000 };

#define API_PREFIX "/api/"

/* A request whose answer has not been sent. */
struct exchange {
    struct evhttp_request *http;
    const struct route *route;
    struct request request;
};

struct server {
    struct viewer *viewer;
    struct jobs jobs;
    char token[TOKEN_DIGITS + 1], address[64 + TOKEN_DIGITS];

    struct event_base *base;
    struct evhttp *http;
    int bell[2]; /* A pipe that wakes the thread, when a task has ended. */
    struct event *bell_event;
    pthread_t thread;
    bool has_thread;
    atomic_bool must_stop;
    struct exchange *exchanges[MOST_EXCHANGES]; /* NULL where there is none. */
};

static void send_bytes(struct evhttp_request *http, enum http_status status, const char *type,
                       const void *bytes, size_t size)
{
    const struct parameter headers[] = {
        { "Content-Type", type },
        { "Content-Security-Policy", "default-src 'self'; img-src 'self' data:; object-src 'none'; "
                                     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
        { "X-Content-Type-Options", "nosniff" },
        { "Cross-Origin-Resource-Policy", "same-origin" },
        { "Cross-Origin-Opener-Policy", "same-origin" },
        { "Referrer-Policy", "same-origin" },
        { "Cache-Control", "no-store" },
    };
    bool is_ready = libevent.evhttp_request_get_command(http) == EVHTTP_REQ_HEAD || !size ||
                    libevent.evbuffer_add(libevent.evhttp_request_get_output_buffer(http), bytes, size) == 0;
    for (size_t i = 0; is_ready && i < COUNT_OF(headers); i++)
        is_ready = libevent.evhttp_add_header(libevent.evhttp_request_get_output_headers(http),
                                              headers[i].name, headers[i].value) == 0;
    if (is_ready)
        libevent.evhttp_send_reply(http, (int)status, NULL, NULL);
    else
        libevent.evhttp_send_error(http, STATUS_FAILED, NULL);
}

static void send_error(struct evhttp_request *http, enum http_status status, const runnel_error *error)
{
    struct buffer body = { 0 };
    struct json_writer w = json_result_writer(&body);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_put_error(&w, "error", error);
    json_close_object(&w);
    send_bytes(http, status, "application/json", body.data, body.exhausted ? 0 : body.size);
    buffer_free(&body);
}

static void send_refusal(struct evhttp_request *http, enum http_status status, const char *message)
{
    runnel_error error = { 0 };
    error_set(&error, RUNNEL_USAGE, "%s", message);
    send_error(http, status, &error);
}

/* Its task must have ended, or not have started. */
static void finish_exchange(struct exchange *exchange, const runnel_error *error)
{
    struct request *request = &exchange->request;
    if (exchange->route && !failed(error))
        send_bytes(exchange->http, STATUS_OK,
                   exchange->route->is_binary ? "application/octet-stream" : "application/json",
                   request->body.data, request->body.size);
    else if (request->refusal)
        send_error(exchange->http, request->refusal, error);
    else
        send_error(exchange->http, error->code == RUNNEL_USAGE ? STATUS_MALFORMED : STATUS_FAILED, error);
    task_free(&request->task);
    buffer_free(&request->body);
    free(exchange);
}

static void run_exchange(void *context, runnel_error *err)
{
    struct exchange *exchange = context;
    struct request *request = &exchange->request;
    if (!exchange->route->is_binary)
        json_open_object(&request->json, NULL, JSON_ONE_LINE);
    exchange->route->answer(request, err);
    if (failed(err))
        return;
    if (!exchange->route->is_binary)
        json_close_object(&request->json);
    if (request->task.is_cancelled)
        error_set(err, RUNNEL_STOPPED, "the request was cancelled");
    buffer_check(&request->body, err);
}

static bool add_form(struct request *request, const char *form, runnel_error *err)
{
    struct evkeyvalq pairs;
    if (!form || failed(err))
        return !failed(err);
    /* A zero byte would silently end a value. */
    if (strstr(form, "%00") || libevent.evhttp_parse_query_str(form, &pairs) != 0)
        return fail(err, RUNNEL_USAGE, "the parameters are not of the form NAME=VALUE&NAME=VALUE");
    for (const struct evkeyval *pair = pairs.tqh_first; pair; pair = pair->next.tqe_next)
        request_add_parameter(request, pair->key, pair->value, err);
    libevent.evhttp_clear_headers(&pairs);
    return !failed(err);
}

static bool read_parameters(struct exchange *exchange, runnel_error *err)
{
    struct request *request = &exchange->request;
    struct evbuffer *body = libevent.evhttp_request_get_input_buffer(exchange->http);
    const size_t size = libevent.evbuffer_get_length(body);
    char *form = ARENA_NEW(&request->task.arena, char, size + 1, err);
    if (!form)
        return false;
    libevent.evbuffer_copyout(body, form, size);
    if (strlen(form) != size)
        return fail(err, RUNNEL_USAGE, "the body holds a zero byte");
    return add_form(request,
                    libevent.evhttp_uri_get_query(libevent.evhttp_request_get_evhttp_uri(exchange->http)),
                    err) &&
           add_form(request, form, err);
}

static const char *method_of(const struct evhttp_request *http)
{
    const enum evhttp_cmd_type method = libevent.evhttp_request_get_command(http);
    return method == EVHTTP_REQ_GET      ? "GET"
           : method == EVHTTP_REQ_POST   ? "POST"
           : method == EVHTTP_REQ_DELETE ? "DELETE"
                                         : "";
}

static void start_exchange(struct server *server, struct evhttp_request *http, const char *path)
{
    size_t slot = 0;
    while (slot < MOST_EXCHANGES && server->exchanges[slot])
        slot++;
    struct exchange *exchange = slot < MOST_EXCHANGES ? calloc(1, sizeof *exchange) : NULL;
    if (!exchange) {
        send_refusal(http, STATUS_BUSY, "too many requests are waiting");
        return;
    }
    runnel_error error = { 0 };
    struct request *request = &exchange->request;
    request->viewer = server->viewer;
    request->jobs = &server->jobs;
    request->json = json_result_writer(&request->body);
    request->task.run = run_exchange;
    request->task.context = exchange;
    exchange->http = http;
    exchange->route = route_find(request, method_of(http), path, &error);
    if (exchange->route && read_parameters(exchange, &error) &&
        task_start(&request->task, server->bell[1], &error))
        server->exchanges[slot] = exchange;
    else
        finish_exchange(exchange, &error);
}

static void send_file(struct evhttp_request *http, const char *path)
{
    const struct web_file *file = web_file_find(path);
    if (!file)
        send_refusal(http, STATUS_NOT_FOUND, "there is no such file");
    else if (!(libevent.evhttp_request_get_command(http) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
        send_refusal(http, STATUS_WRONG_METHOD, "a file can only be fetched");
    else
        send_bytes(http, STATUS_OK, web_file_type(file), file->bytes, file->size);
}

static void take_request(struct evhttp_request *http, void *context)
{
    struct server *server = context;
    const struct evkeyvalq *headers = libevent.evhttp_request_get_input_headers(http);
    const char *host = libevent.evhttp_find_header(headers, "Host");
    const char *path = libevent.evhttp_uri_get_path(libevent.evhttp_request_get_evhttp_uri(http));
    if (!host || !path)
        send_refusal(http, STATUS_MALFORMED, "the request names no host, or no path");
    else if (!host_is_loopback(host))
        send_refusal(http, STATUS_FOREIGN, "the viewer answers only to 127.0.0.1, localhost and [::1]");
    else if (!origin_is_own(libevent.evhttp_find_header(headers, "Origin"), host))
        send_refusal(http, STATUS_FOREIGN, "the request comes from another site");
    else if (!starts_with(path, API_PREFIX))
        send_file(http, path);
    else if (!authorization_has_token(libevent.evhttp_find_header(headers, "Authorization"), server->token))
        send_refusal(http, STATUS_NO_TOKEN,
                     "the token is missing or wrong; open the address that runnel view printed");
    else
        start_exchange(server, http, path + strlen(API_PREFIX));
}

/* libevent does not watch a connection while its answer is being made. */
static bool has_hung_up(struct evhttp_request *http)
{
    struct evhttp_connection *connection = libevent.evhttp_request_get_connection(http);
    char byte;
    if (!connection)
        return true;
    ssize_t size = recv(libevent.bufferevent_getfd(libevent.evhttp_connection_get_bufferevent(connection)),
                        &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN);
}

/* It is called at the bell, and at every tick. */
static void look_at_exchanges(evutil_socket_t bell, short what, void *context)
{
    struct server *server = context;
    char bytes[MOST_EXCHANGES];
    if ((what & EV_READ) && read(bell, bytes, sizeof bytes) < 0)
        return;
    if (server->must_stop)
        libevent.event_base_loopbreak(server->base);
    for (size_t i = 0; i < MOST_EXCHANGES; i++) {
        struct exchange *exchange = server->exchanges[i];
        if (exchange && exchange->request.task.has_ended) {
            finish_exchange(exchange, &exchange->request.task.error);
            server->exchanges[i] = NULL;
        } else if (exchange && has_hung_up(exchange->http)) {
            exchange->request.task.is_cancelled = true;
        }
    }
}

static void *serve(void *context)
{
    libevent.event_base_dispatch(((struct server *)context)->base);
    return NULL;
}

static bool listen_on_loopback(struct server *server, uint16_t port, runnel_error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    const int yes = 1, listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Connections inherit TCP_NODELAY. Without it, the end of a long answer waits for a delayed
     * acknowledgement. */
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) == 0 &&
        bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
        libevent.evhttp_accept_socket(server->http, listener) == 0) {
        snprintf(server->address, sizeof server->address, "http://127.0.0.1:%u/#token=%s",
                 (unsigned)ntohs(address.sin_port), server->token);
        return true;
    }
    error_set(err, RUNNEL_IO, "cannot listen on 127.0.0.1:%u: %s", (unsigned)port, strerror(errno));
    if (listener >= 0)
        close(listener);
    return false;
}

static bool prepare(struct server *server, runnel_error *err)
{
    if (pipe2(server->bell, O_NONBLOCK | O_CLOEXEC) != 0)
        return fail_errno(err, "make a pipe", "");
    if (!(server->base = libevent.event_base_new()) || !(server->http = libevent.evhttp_new(server->base)) ||
        !(server->bell_event = libevent.event_new(server->base, server->bell[0], EV_READ | EV_PERSIST,
                                                  look_at_exchanges, server)) ||
        libevent.event_add(server->bell_event, &(struct timeval){ 0, TICK_MICROSECONDS }) != 0)
        return fail_memory(err);
    libevent.evhttp_set_max_headers_size(server->http, MOST_REQUEST_BYTES);
    libevent.evhttp_set_max_body_size(server->http, MOST_REQUEST_BYTES);
    libevent.evhttp_set_timeout(server->http, IDLE_SECONDS);
    libevent.evhttp_set_gencb(server->http, take_request, server);
    return token_make(server->token, err);
}

struct server *server_open(struct viewer *viewer, uint16_t port, runnel_error *err)
{
    struct server *server =
        failed(err) || !library_load(&libevent_library, err) ? NULL : calloc(1, sizeof *server);
    if (!server) {
        fail_memory(err);
        return NULL;
    }
    server->viewer = viewer;
    server->jobs = NO_JOBS;
    server->bell[0] = server->bell[1] = -1;
    if (prepare(server, err) && listen_on_loopback(server, port, err) && server_resume(server, err))
        return server;
    server_close(server);
    return NULL;
}

const char *server_address(const struct server *server)
{
    return server->address;
}

static void drop_exchanges(struct server *server)
{
    for (size_t i = 0; i < MOST_EXCHANGES; i++)
        if (server->exchanges[i])
            server->exchanges[i]->request.task.is_cancelled = true;
    for (size_t i = 0; i < MOST_EXCHANGES; i++) {
        struct exchange *exchange = server->exchanges[i];
        if (!exchange)
            continue;
        task_wait(&exchange->request.task);
        finish_exchange(exchange, &exchange->request.task.error);
        server->exchanges[i] = NULL;
    }
}

void server_pause(struct server *server)
{
    server->must_stop = true;
    if (server->has_thread)
        pthread_join(server->thread, NULL);
    server->has_thread = false;
    drop_exchanges(server);
    jobs_free(&server->jobs);
    server->jobs = NO_JOBS;
}

bool server_resume(struct server *server, runnel_error *err)
{
    server->must_stop = false;
    return server->has_thread = thread_start_masked(&server->thread, serve, server, err);
}

void server_close(struct server *server)
{
    if (!server)
        return;
    server_pause(server);
    if (server->bell_event)
        libevent.event_free(server->bell_event);
    if (server->http)
        libevent.evhttp_free(server->http);
    if (server->base)
        libevent.event_base_free(server->base);
    for (size_t i = 0; i < COUNT_OF(server->bell); i++)
        if (server->bell[i] >= 0)
            close(server->bell[i]);
    free(server);
}

#else

struct server *server_open(struct viewer *viewer, uint16_t port, runnel_error *err)
{
    (void)viewer, (void)port;
    error_set(err, RUNNEL_UNSUPPORTED, "this build of runnel has no viewer: it was made without libevent");
    return NULL;
}

const char *server_address(const struct server *server)
{
    (void)server;
    return "";
}

void server_pause(struct server *server)
{
    (void)server;
}

bool server_resume(struct server *server, runnel_error *err)
{
    (void)server;
    return !failed(err);
}

void server_close(struct server *server)
{
    (void)server;
}

#endif
