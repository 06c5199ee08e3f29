#include "http/environment.h"

#include "base/text.h"

DEFINE_CLEANUP(CURLU, curl_url_cleanup)
DEFINE_CLEANUP(char, curl_free)

static bool is_remote_plain_http(const char *text)
{
    CLEANUP(curl_url_cleanup) CURLU *url = must(curl_url());
    CLEANUP(curl_free) char *host = NULL;
    return strncasecmp(text, "http:", strlen("http:")) == 0 &&
           curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
           curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK && !streq(host, "localhost") &&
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
