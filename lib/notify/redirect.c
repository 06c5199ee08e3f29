#include "notify/redirect.h"

#include "http/encoding.h"
#include "http/syntax.h"

void hop_clear(Hop *hop)
{
    free(hop->url);
    strlist_clear(&hop->headers);
    *hop = (Hop){0};
}

void hop_begin(Hop *hop, const Request *request)
{
    hop_clear(hop);
    *hop = (Hop){
        .request = request,
        .url = xstrdup(request->url.data),
        .method = request->method,
        .body = request->body.data,
        .user = request->user,
        .password = request->password,
    };
    FOR_EACH (header, request->headers.items, request->headers.count)
        strlist_add(&hop->headers, *header);
}

bool status_is_redirect(long status)
{
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

static bool is_tls(const char *url)
{
    return strncasecmp(url, "https:", strlen("https:")) == 0;
}

static bool have_same(const char *a, const char *b, CURLUPart part)
{
    CLEANUP(free) char *of_a = http_url_part(a, part, CURLU_DEFAULT_PORT);
    CLEANUP(free) char *of_b = http_url_part(b, part, CURLU_DEFAULT_PORT);
    return of_a && of_b && strcasecmp(of_a, of_b) == 0;
}

/* Another port may be someone else's server, unless the step is the usual one up to TLS. */
static bool stays_home(const char *from, const char *to)
{
    return have_same(from, to, CURLUPART_HOST) &&
           (is_tls(from) == is_tls(to) ? have_same(from, to, CURLUPART_PORT) : is_tls(to));
}

/* Servers often copy the path and the query into a redirect, and with them a service's token. */
static bool shows_token(const char *location, const Target *target, const Delivery *delivery)
{
    CLEANUP(free) char *path = http_url_part(location, CURLUPART_PATH, 0);
    CLEANUP(free) char *query = http_url_part(location, CURLUPART_QUERY, 0);
    CLEANUP(free) char *both = xasprintf("%s?%s", path ? path : "", query ? query : "");
    CLEANUP(free) char *text = percent_decoded(both, strlen(both));
    return !target->service->has_plain_address && target_is_echoed(target, delivery, text);
}

static bool is_named(const char *header, const char *name)
{
    return strncasecmp(header, name, strlen(name)) == 0 && header[strlen(name)] == ':';
}

/* Any header that a user names may be a key, so only these are known to be none. Most are ntfy's. */
static bool is_public(const char *header)
{
    static const char *const NAMES[] = {"Content-Type", "Accept",   "Title",  "Priority", "Tags",
                                        "Delay",        "Filename", "X-Icon", "Firebase", "Cache"};
    FOR_EACH (name, NAMES, ARRAY_SIZE(NAMES))
        if (is_named(header, *name))
            return true;
    return false;
}

static void drop_headers(Hop *hop)
{
    StrList kept = {0};
    FOR_EACH (header, hop->headers.items, hop->headers.count)
        if ((hop->body || !is_named(*header, "Content-Type")) && (!hop->abroad || is_public(*header)))
            strlist_add(&kept, *header);
    strlist_clear(&hop->headers);
    hop->headers = kept;
}

int hop_follow(Hop *hop, long status, const char *location, const Target *target, const Delivery *delivery,
               Error *err)
{
    if (hop->redirects == REDIRECTS_MAX)
        return error_set(err, -ELOOP, "there are more than %d redirects", REDIRECTS_MAX);
    if (http_check_url(location, err) < 0)
        return error_set(err, -EINVAL, "HTTP status %ld redirects to what is no http or https URL", status);

    bool abroad = hop->abroad || !stays_home(hop->url, location);
    bool keeps_body = status == 307 || status == 308;
    bool secret_body = keeps_body && hop->body && hop->request->body_is_secret;
    if (abroad && (secret_body || shows_token(location, target, delivery)))
        return error_set(err, -EPERM,
                         "HTTP status %ld redirects %s, which would give away a secret in the %s", status,
                         is_tls(hop->url) && !is_tls(location) ? "from https to http" : "to another host",
                         secret_body ? "body" : "URL");

    hop->redirects++;
    hop->abroad = abroad;
    str_replace(&hop->url, location);
    if (!keeps_body)
        hop->method = hop->body = NULL;
    if (abroad)
        hop->user = hop->password = NULL;
    drop_headers(hop);
    return 0;
}
