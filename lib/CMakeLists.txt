find_package(Threads REQUIRED)

rota_module(base PkgConfig::CJSON)
rota_module(http rota_base PkgConfig::CURL)
rota_module(calendar rota_base)
rota_module(kube rota_http)
rota_module(prometheus rota_http PkgConfig::PCRE2)
rota_module(alertmanager rota_prometheus)
rota_module(notify rota_http Threads::Threads)

# A program links one loop. Any module may call it, so it is an object, whose place in the link does not matter.
function(rota_loop name)
    add_library(rota_loop_${name} OBJECT loop/${name}.c)
    target_link_libraries(rota_loop_${name} PUBLIC rota_base ${ARGN})
endfunction()
rota_loop(poll)

if(ROTA_AGENT)
    rota_loop(sd_event PkgConfig::SYSTEMD)
    rota_module(host rota_base PkgConfig::SYSTEMD PkgConfig::CAP)
    rota_module(metrics rota_base PkgConfig::MICROHTTPD)
endif()
