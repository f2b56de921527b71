/* The input is all that a relay on loopback says, whatever it is asked. A reader takes every event from it.
 */
#include "input/live/hub.h"
#include "reader/reader.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct script {
    const uint8_t *data;
    size_t size;
};

static int listener = -1;
static char url[64];

static void begin_listening(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        abort();
    snprintf(url, sizeof url, "net://127.0.0.1:%u/host/box/s", ntohs(address.sin_port));
}

static void *recite(void *context)
{
    const struct script *script = context;
    char request[4096];
    int link = accept(listener, NULL, NULL);
    if (recv(link, request, sizeof request, 0) > 0)
        send(link, script->data, script->size, MSG_NOSIGNAL);
    shutdown(link, SHUT_WR);
    while (recv(link, request, sizeof request, 0) > 0)
        continue;
    /* A reset leaves no port waiting, so that they do not run out. */
    setsockopt(link, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
    close(link);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1, .max_event_bytes = 1 << 20 };
    const struct live_settings tuning = { .relay_retry = 1 };
    struct script script = { data, size };
    runnel_error err = { 0 };
    pthread_t relay;
    if (listener < 0)
        begin_listening();
    if (pthread_create(&relay, NULL, recite, &script) != 0)
        abort();
    runnel_reader *reader =
        reader_open_tuned((const char *[]){ url }, 1, &opts, (struct trace_tuning){ .live = &tuning }, &err);
    runnel_reader_count(reader, &err);
    runnel_reader_close(reader);
    pthread_join(relay, NULL);
    return 0;
}
