#include "http/environment.h"

#include "base/text.h"
#include "http/syntax.h"

static bool is_remote_plain_http(const char *url)
{
    CLEANUP(free) char *host = http_url_part(url, CURLUPART_HOST, 0);
    return host && strncasecmp(url, "http:", strlen("http:")) == 0 && !streq(host, "localhost") &&
           !streq(host, "[::1]") && !after_prefix(host, "127.");
}

void http_apply_environment(CURL *easy, const char *url)
{
    const char *authorities = getenv("SSL_CERT_FILE"), *proxy = getenv("HTTP_PROXY");
    if (!is_empty(authorities))
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
    if (!is_empty(proxy) && is_remote_plain_http(url))
        curl_easy_setopt(easy, CURLOPT_PROXY, proxy);
}
