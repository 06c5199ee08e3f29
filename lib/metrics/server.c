#include "metrics/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "base/loop.h"

#define CONNECTIONS_MAX 128U
/* Fewer, so that one client that hoards them cannot keep the kubelet's probes out. */
#define CONNECTIONS_PER_CLIENT_MAX 64U
#define IDLE_SECONDS 10U
#define MEMORY_PER_CONNECTION ((size_t)16 * 1024)

struct HttpServer {
    struct MHD_Daemon *daemon;
    Listener *listener;
    Timer *timer;
    const HttpRoute *routes;
    void *userdata;
};

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection, const char *path,
                                  const char *method, [[maybe_unused]] const char *version,
                                  [[maybe_unused]] const char *upload, [[maybe_unused]] size_t *upload_size,
                                  [[maybe_unused]] void **state)
{
    HttpServer *server = userdata;
    const HttpRoute *route = server->routes;
    while (route->path && !streq(route->path, path))
        route++;

    CLEAR(buffer_clear) Buffer body = {0};
    bool reads = streq(method, "GET") || streq(method, "HEAD");
    unsigned status = !route->path ? MHD_HTTP_NOT_FOUND
                      : !reads     ? MHD_HTTP_METHOD_NOT_ALLOWED
                                   : route->answer(&body, server->userdata);
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            route->path ? route->content_type : "text/plain");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static unsigned count_connections(const HttpServer *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static void serve(void *userdata)
{
    HttpServer *server = userdata;
    /* At its connection limit libmicrohttpd stops listening, and starts again only in the run after the
     * one that closed a connection. If that was the last connection, no event would cause such a run. */
    unsigned before;
    do {
        before = count_connections(server);
        MHD_run(server->daemon);
    } while (count_connections(server) < before);

    MHD_UNSIGNED_LONG_LONG milliseconds;
    bool due = MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES;
    timer_set_after(server->timer, due ? (Usec)milliseconds * MILLISECONDS : NEVER);
}

static void on_io([[maybe_unused]] int fd, [[maybe_unused]] int events, void *userdata)
{
    serve(userdata);
}

static int listen_on(const char *host, int port, Error *err)
{
    char service[8];
    struct addrinfo *address;
    snprintf(service, sizeof(service), "%d", port);
    int r = getaddrinfo(host, service,
                        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &address);
    if (r != 0 || !address)
        return error_set(err, -EINVAL, "cannot listen on %s: %s", host, gai_strerror(r));

    /* Of a name's addresses, clients try the IPv4 one most. */
    const struct addrinfo *chosen = address;
    for (const struct addrinfo *other = address; other && chosen->ai_family != AF_INET;
         other = other->ai_next)
        if (other->ai_family == AF_INET)
            chosen = other;

    int fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (chosen->ai_family == AF_INET6)
            setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    if (fd < 0 || bind(fd, chosen->ai_addr, chosen->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        r = error_set(err, -errno, "cannot listen on %s port %d: %s", host, port, strerror(errno));
        if (fd >= 0)
            close(fd);
    }
    freeaddrinfo(address);
    return r < 0 ? r : fd;
}

int http_server_new(const char *host, int port, const HttpRoute *routes, void *userdata, HttpServer **ret,
                    Error *err)
{
    CLEANUP(free)
    char *bare = is_empty(host) ? xstrdup("::")
                                : xstrndup(host + (host[0] == '['), strcspn(host + (host[0] == '['), "]"));
    int fd = listen_on(bare, port, err);
    /* The kernel may have no IPv6. */
    if (fd < 0 && fd != -EADDRINUSE && is_empty(host))
        fd = listen_on("0.0.0.0", port, err);
    if (fd < 0)
        return fd;

    HttpServer *server = xcalloc(1, sizeof(*server));
    *server = (HttpServer){.timer = timer_new(serve, server), .routes = routes, .userdata = userdata};
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
                         MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
                         CONNECTIONS_PER_CLIENT_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, MEMORY_PER_CONNECTION, MHD_OPTION_END);
    if (server->daemon)
        server->listener = listener_new(
            MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, on_io, server);
    if (!server->listener) {
        http_server_free(server);
        return error_set(err, -EIO, "cannot start the HTTP server");
    }
    *ret = server;
    return 0;
}

void http_server_free(HttpServer *server)
{
    if (!server)
        return;
    listener_free(server->listener);
    timer_free(server->timer);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server);
}
